"""Samples to frames, statistics and descriptors."""
