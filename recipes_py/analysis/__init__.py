"""`prcomp`, `pcr`, `plsr` and `lm`: one call each, on the numerics that the recipes use."""
