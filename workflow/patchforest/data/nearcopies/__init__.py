"""Finding pictures that show the very same thing."""
