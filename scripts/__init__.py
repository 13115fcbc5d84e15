"""Upkeep of the project. Nothing here is installed."""
