"""Exact ranks and exact counts of pairs."""
