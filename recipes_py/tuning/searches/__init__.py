"""The searches: which candidates are tried on which folds."""
