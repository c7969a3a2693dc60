"""Expressions as text, LaTeX, array programs and plots."""
