"""Targets, surrogates, links and their regret bounds, as users hold them."""
