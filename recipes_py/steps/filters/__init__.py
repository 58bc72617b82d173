"""Steps that remove columns."""
