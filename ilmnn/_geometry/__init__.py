"""Distances between points or trajectories, and the search for the pairs that come close."""
