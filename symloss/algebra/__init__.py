"""Deciding, tidying and recognising expressions."""
