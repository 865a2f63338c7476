"""The random-forest codebook."""
