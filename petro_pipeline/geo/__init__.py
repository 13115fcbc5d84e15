"""The grid, coordinate systems, distance, polygons and place names."""

METRES_PER_DEGREE = 111_195.0
