"""The pretrained encoder: its files, its layers and its embeddings."""
