"""Steps that treat each row of the selected columns as one spectrum."""
