"""Distances that need no training."""
