"""Features to text."""
