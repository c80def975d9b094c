"""The two solvers of a ``Problem``: a fast descent, and a semidefinite programme."""
