"""Faces to groups by their distances, without a matrix of all with all."""
