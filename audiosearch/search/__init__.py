"""Dynamic time warping and ranking."""
