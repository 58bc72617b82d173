"""Steps that drop, repeat or reorder rows, or read a row's neighbours."""
