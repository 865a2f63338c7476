"""Where the evidence for each class lies: found by contrast, and sharpened by feedback."""
