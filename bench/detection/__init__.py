"""Ordinary photos to detected, aligned faces."""

# The reading options that concern which photos there are and who is in them.
READING = ("labels", "label_pattern", "exclude", "group", "ignore", "header", "encoding")
