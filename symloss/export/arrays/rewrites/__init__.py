"""Passes over the terms of a program, which keep digits, save work, or watch for failure."""
