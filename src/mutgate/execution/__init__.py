"""Runs tests in worktrees, under limits. Knows nothing of verdicts."""
