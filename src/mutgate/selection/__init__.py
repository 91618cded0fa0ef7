"""Which modules a command is about: scopes, lanes, and what a change affects."""
