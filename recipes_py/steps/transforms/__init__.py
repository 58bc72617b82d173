"""Steps that transform each value of a numeric column."""
