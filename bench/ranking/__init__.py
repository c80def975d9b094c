"""Features and a distance to ranks: exactly, or through an index."""
