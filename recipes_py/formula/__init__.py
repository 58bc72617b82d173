"""R's formulas: for recipes, interactions and models."""
