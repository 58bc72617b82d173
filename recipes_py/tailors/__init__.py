"""Adjustments to a model's predictions, as in R's tailor."""
