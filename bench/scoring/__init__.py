"""Distances to ranks, and ranks to measures with their uncertainty."""
