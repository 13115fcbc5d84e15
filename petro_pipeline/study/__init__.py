"""The study file as typed settings, the files that it names, and its quarters."""
