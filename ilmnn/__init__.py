"""LMNN and invariant LMNN as scikit-learn estimators."""
