"""A section's files to typed rows under our column names, with every row accounted for."""
