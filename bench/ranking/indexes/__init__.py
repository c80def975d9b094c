"""Approximate search through faiss, which is imported only when a search runs."""
