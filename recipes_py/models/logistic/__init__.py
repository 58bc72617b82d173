"""Linear models for classes."""
