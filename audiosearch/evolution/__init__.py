"""Evolutionary feature synthesis."""
