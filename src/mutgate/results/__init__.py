"""Verdicts, and the files that keep them."""
