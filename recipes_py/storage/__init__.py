"""Objects of attrs classes, to and from a file that holds no code."""
