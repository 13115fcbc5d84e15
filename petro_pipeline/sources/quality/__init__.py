"""What the data covers, and what looks wrong in it."""
