"""A prepped recipe joined to a fitted model."""
