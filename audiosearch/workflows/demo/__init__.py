"""A synthesised library to try."""
