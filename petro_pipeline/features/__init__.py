"""Clean records to daily features, in SQL."""
