"""Prepping steps from statistics that are read once for each block of rows, and merged."""
