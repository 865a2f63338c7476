"""`patchforest label`: a local page for labelling, looking, and sorting."""
