"""`Recipe`, which lists steps, and `PreppedRecipe`, which has learned them."""
