"""What the project is: its configuration, sources, scopes and suites."""
