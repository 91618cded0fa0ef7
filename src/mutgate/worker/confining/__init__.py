"""What a mutant may touch, as far as its own process must know."""
