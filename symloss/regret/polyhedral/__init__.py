"""The linear bound of a polyhedral surrogate: its constant, its certificate, and the best link."""
