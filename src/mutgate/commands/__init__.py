"""The steps of each command, from a snapshot to a result that can be shown."""
