"""Grouping faces that have few labels or none, and the questions that improve the groups."""
