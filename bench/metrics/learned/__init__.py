"""Maps learned from the training faces, after which a fixed distance ranks."""
