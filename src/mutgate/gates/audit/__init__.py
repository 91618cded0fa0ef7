"""Tests and code that never run, or cannot fail."""
