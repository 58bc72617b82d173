"""Steps that make a model's terms: products, ratios and what a formula names."""
