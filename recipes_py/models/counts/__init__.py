"""Models for counts."""
