"""Decides which tests to run for a mutant and what their results mean. Starts no process."""
