"""Classify images from a few labels, and see where the evidence lies."""
