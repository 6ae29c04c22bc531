"""Writing matches and tables for other programs."""
