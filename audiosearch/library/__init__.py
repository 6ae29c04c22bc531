"""Storage and folder scanning."""
