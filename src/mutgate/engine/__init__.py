"""Running tests against edits, and turning what happened into verdicts."""
