"""The grid, coordinate systems, distance, polygons and place names."""
