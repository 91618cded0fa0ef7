"""Gates take values and return findings. They print nothing."""
