"""`mutgate check`."""
