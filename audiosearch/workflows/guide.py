"""How a model that was learned from labels reaches the ranking."""

from typing import Protocol

from audiosearch.arrays import Floats


class Guide(Protocol):
    """Belongs to one corpus. Search adds its lift to each segment's similarity."""

    def lift(self, descriptor: Floats) -> Floats:
        """float32 (corpus segments,) in [0, 1]: how surely each segment is of the query's kind.

        All values are near 0 for a query that is unlike any class.
        """
        ...
