"""Pictures of losses, surrogates, links and bounds, on matplotlib axes."""
