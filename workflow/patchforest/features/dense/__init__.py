"""The kernels of dense SIFT."""
