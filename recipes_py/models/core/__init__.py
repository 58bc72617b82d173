"""The contract for an engine, and the specification and fit that hold one."""
