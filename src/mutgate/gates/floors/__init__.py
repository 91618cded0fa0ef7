"""Coverage floors: the least share of each package that the tests must run."""
