"""Compiled loops, imported only when a step runs."""
