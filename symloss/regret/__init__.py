"""Surrogate regret bounds."""
