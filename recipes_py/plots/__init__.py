"""Tidy frames in; figures, and views for notebooks, out."""
