"""`mutgate floors`."""
