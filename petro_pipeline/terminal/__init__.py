"""What the petro command prints."""
