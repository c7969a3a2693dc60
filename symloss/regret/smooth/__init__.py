"""Regret transfers of surrogates that are not polyhedral."""
