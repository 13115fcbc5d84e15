"""A file for each architecture, and what several of them share."""
