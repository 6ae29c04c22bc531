"""A table of results, as the command line prints it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    name: str
    """A stable key for scripts."""
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int | float]]
