"""What a frame holds: types, roles, levels, selectors, formulas and the checks on input."""
