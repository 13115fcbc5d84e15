"""The grid and coordinate systems."""
