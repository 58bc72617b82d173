"""Statistics of columns that merge, and the linear maps that act on them."""
