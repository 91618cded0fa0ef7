"""The kinds of `skip`: mutants that would ask for tests which nobody should write."""
