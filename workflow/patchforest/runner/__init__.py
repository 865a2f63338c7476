"""Running one frozen job."""
