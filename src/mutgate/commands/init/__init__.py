"""What `mutgate init` finds in a project, and what it writes there."""
