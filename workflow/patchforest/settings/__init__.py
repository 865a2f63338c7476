"""Frozen settings, one class for each stage. They are the one source of the config's keys."""
