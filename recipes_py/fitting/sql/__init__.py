"""The SQL form of a fitted workflow: a small translator for each fitted step and model."""
