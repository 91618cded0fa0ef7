"""`mutgate guard`."""
