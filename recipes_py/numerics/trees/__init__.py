"""Trees as plain arrays."""
