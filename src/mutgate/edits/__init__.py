"""A change as edits to syntax nodes, found by matching the old trees with the new."""
