"""Between the nodes that need a solver and the solvers of ``numeric``, which see only arrays."""
