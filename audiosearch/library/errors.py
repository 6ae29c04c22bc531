"""The ways in which a library can be unusable."""

from pathlib import Path

from audiosearch import __version__
from audiosearch.errors import LibraryError


class DamageError(LibraryError):
    """What was read is not what was written."""


class DamagedIndexError(LibraryError):
    """The index has been replaced by an empty one, which a rescan fills."""

    def __init__(self) -> None:
        super().__init__("The index was damaged, and the next scan rebuilds it. Your labels are kept.")


class NewerLibraryError(LibraryError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"The library in {folder} was made by a newer AudioSearch than {__version__}. "
            "Update the program to open it."
        )
