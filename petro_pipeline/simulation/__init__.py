"""The default city, written as the same files that a user would bring."""
