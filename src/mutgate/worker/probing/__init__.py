"""Makes the project's code show what it runs and reads."""
