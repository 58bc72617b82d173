"""Steps that change nothing, and refuse data that fails a check."""
