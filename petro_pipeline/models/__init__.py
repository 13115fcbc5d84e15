"""One contract, one training loop, and a file for each architecture."""
