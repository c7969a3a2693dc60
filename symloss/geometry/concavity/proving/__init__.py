"""Proofs that a risk is concave, how strictly, and for which values of its parameters."""
