"""Station classes: k-means, its diagnostics, and how classes move between quarters."""
