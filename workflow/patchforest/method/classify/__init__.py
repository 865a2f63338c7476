"""The read-out: from an image's patches to its class."""
