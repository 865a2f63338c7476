"""The labels that users type: noticing them in result files, and keeping them in one file."""
