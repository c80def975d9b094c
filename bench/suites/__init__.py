"""Suite files, their schema, and the published figures that stand beside them."""
