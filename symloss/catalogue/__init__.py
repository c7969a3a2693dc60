"""Named losses, targets, surrogates and links."""
