"""Decode, record and play."""
