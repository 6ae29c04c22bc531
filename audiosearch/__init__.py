"""Find sounds by how they sound."""

__version__ = "0.1.0"
