"""From the syntax tree to nodes: what names stand for, and what aggregates run over."""
