"""Evolving features, and trying them in search."""
