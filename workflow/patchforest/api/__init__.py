"""What users call: the estimators and the command line."""
