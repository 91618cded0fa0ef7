"""`mutgate show --explain`."""
