"""The one training loop, and the fits that it is run in."""
