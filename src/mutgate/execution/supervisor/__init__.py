"""The process that owns one worktree: it edits, runs, limits, and cleans up after each run.

It runs none of the project's code, and ends everything below it when the coordinator goes away.
"""
