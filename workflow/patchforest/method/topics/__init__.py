"""pLSA, and the soft labels that follow from it."""
