"""`mutgate audit`."""
