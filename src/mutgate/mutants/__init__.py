"""The edits to try."""
