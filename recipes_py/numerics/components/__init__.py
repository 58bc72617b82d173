"""Decompositions into components."""
