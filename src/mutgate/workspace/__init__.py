"""The snapshot of the working tree, and the throwaway worktrees made from it."""
