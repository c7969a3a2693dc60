"""Rationals only: linear programs and polyhedra."""
