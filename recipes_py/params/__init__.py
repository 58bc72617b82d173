"""Arguments left open with `tune()`, their ranges, and grids of values for them."""
