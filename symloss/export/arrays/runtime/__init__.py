"""The code that exported functions run. ``source`` copies from here, so it needs only arrays."""
