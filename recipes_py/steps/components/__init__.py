"""Steps that replace many columns with a few components."""
