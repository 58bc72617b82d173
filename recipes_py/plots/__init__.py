"""Tidy frames in, matplotlib figures out. matplotlib is imported when the first is drawn."""
