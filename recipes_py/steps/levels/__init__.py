"""Steps that make categories, or change their levels."""
