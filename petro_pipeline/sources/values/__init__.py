"""Columns of raw values to our types and units."""
