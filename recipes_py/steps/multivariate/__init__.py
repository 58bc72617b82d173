"""Steps that measure a row as a point among others."""
