"""What a verdict rests on, and where verdicts are kept between runs."""
