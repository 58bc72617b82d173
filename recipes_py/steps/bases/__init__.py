"""Steps that expand a column into a basis of functions."""
