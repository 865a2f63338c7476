"""Finding, reading and splitting images."""
