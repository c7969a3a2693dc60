"""From a sympy expression to the terms of an array program."""
