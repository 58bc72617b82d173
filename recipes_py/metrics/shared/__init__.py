"""What all metrics use: reading their inputs, classes, tallies and shared documentation."""
