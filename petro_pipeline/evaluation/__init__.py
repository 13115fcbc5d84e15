"""Folds, metrics and the ablation."""
