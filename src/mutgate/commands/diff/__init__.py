"""`mutgate diff`."""
