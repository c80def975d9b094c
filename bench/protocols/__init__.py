"""Faces to training, validation, query and gallery rows."""
