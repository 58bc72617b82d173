"""The contract for a step, and what is done for every step."""
