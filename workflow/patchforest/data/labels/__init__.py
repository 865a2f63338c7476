"""Label tables, and the labels that users type."""
