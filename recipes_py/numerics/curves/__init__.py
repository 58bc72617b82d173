"""Bases and transformations of one variable."""
