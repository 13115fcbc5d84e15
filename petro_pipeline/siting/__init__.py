"""Ratings, ranges and the verdict."""
