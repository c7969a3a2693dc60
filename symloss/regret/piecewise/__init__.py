"""Piecewise-linear functions and sets of reports, and exact optimisation over them."""
