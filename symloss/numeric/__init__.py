"""Arrays only: batched roots and convex programs over the simplex."""
