"""Fitting and validating the classifier, and proposing labels."""
