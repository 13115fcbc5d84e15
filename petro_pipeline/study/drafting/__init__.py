"""Drafts a study file from a folder of exports."""
