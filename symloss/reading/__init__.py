"""Text, LaTeX and users' sympy, read into nodes."""
