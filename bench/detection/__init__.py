"""Ordinary photos to detected, aligned faces."""
