"""Steps that fill in missing values."""
