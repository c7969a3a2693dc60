"""From text, LaTeX or sympy to one syntax tree, of ``Term``s."""
