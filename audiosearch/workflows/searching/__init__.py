"""Answering queries, and showing how a match fits."""
