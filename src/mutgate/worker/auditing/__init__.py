"""The runs that `audit` and `guard` make."""
