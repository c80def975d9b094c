"""Features to distances: fixed ones with their kernels, and learned ones."""
