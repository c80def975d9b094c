"""Trained networks that turn images into embeddings."""
