"""Truncated series in a variable that tends to 0 from above: the engine behind every limit."""
