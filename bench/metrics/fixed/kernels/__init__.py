"""The compiled loops behind the fixed distances. Importing one of these imports numba."""
