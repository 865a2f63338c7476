"""Descriptors of patches, and the store that keeps them."""
