"""From a file or an array to 8-bit pixels."""
