"""Risks from other starting points: a loss, a weight, a set, a norm or a matrix."""
