"""Saving files whole or not at all, and never over audio."""

import contextlib
import itertools
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

from audiosearch.audio.formats import AUDIO_SUFFIXES
from audiosearch.audio.reader import open_audio
from audiosearch.errors import ExportError, UnreadableAudioError

_MAX_STEM_BYTES = 90


def check_replaceable(file: Path) -> None:
    """Raise `ExportError` unless text may be saved under this name."""
    with _explained(file):
        if not file.parent.is_dir():
            raise ExportError(f"Cannot write {file}: its folder does not exist.")
        if file.exists() and not file.is_file():
            raise ExportError(f"Cannot write {file}: it is not an ordinary file.")
        if file.suffix.lower() in AUDIO_SUFFIXES or _holds_audio(file):
            raise ExportError(f"Cannot write {file}: audio is never overwritten. Choose another name.")


def save_text(file: Path, text: str, *, replace: bool) -> Path:
    """With ``replace``, over an earlier file that is not audio; otherwise as `save_new` does."""

    def write(draft: Path) -> None:
        draft.write_bytes(printable(text).encode())

    if not replace:
        return save_new(file, write)
    check_replaceable(file)
    with _explained(file), _draft(file) as draft:
        write(draft)
        return draft.replace(file)


def save_new(file: Path, write: Callable[[Path], None]) -> Path:
    """Save what ``write`` writes as ``file`` or, if that is taken, with a number added to its name."""
    with _explained(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with _draft(file) as draft:
            write(draft)
            free = file
            for number in itertools.count(2):
                with contextlib.suppress(FileExistsError):
                    free.touch(exist_ok=False)
                    break
                free = file.with_stem(f"{file.stem} ({number})")
            return draft.replace(free)


def printable(text: str) -> str:
    """Valid Unicode, with the bytes of a name that is not UTF-8 spelled out as ``\\xe9``."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def short_stem(path: str | Path) -> str:
    """A file's name without its suffix, fit to be part of a new name on any drive."""
    stem = os.fsencode(Path(path).stem)[:_MAX_STEM_BYTES].decode(errors="ignore")
    return "".join("_" if c in '\\/:*?"<>|' or c < " " else c for c in stem).lstrip(".") or "sound"


def _holds_audio(file: Path) -> bool:
    try:
        with open_audio(file):
            return True
    except UnreadableAudioError:
        return False


@contextlib.contextmanager
def _draft(file: Path) -> Iterator[Path]:
    draft = file.with_name(f".{secrets.token_hex(8)}.part")
    draft.touch(exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExportError(f"Cannot write {file}: {(error.strerror or str(error)).lower()}.") from error
