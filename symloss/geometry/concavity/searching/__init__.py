"""Searches in floating point for a fault in a risk, and rigorous checks of what they find."""
