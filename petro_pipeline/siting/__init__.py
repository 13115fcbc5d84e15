"""Ratings, ranges, the verdict and the portfolio."""
