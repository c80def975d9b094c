"""Files to a set of labelled faces."""
