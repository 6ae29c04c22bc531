"""Reading one file for the index: is it audio, has its content been seen before, and what does it hold?"""

import logging
import os
import stat
from collections.abc import Container
from typing import NamedTuple

import xxhash

from audiosearch.audio.formats import has_audio_name, unreadable_reason
from audiosearch.audio.sniff import HEAD_BYTES, looks_like_audio
from audiosearch.errors import CancelledError, UnreadableAudioError
from audiosearch.library.files import Finding
from audiosearch.library.scan import stamp_of
from audiosearch.library.sounds import Sound
from audiosearch.progress import Job

_log = logging.getLogger(__name__)
_BLOCK_BYTES = 1 << 20
_UNFINISHED = (".crdownload", ".download", ".part", ".partial", ".tmp")


class Task(NamedTuple):
    root: int
    relative: bytes
    path: str
    size: int


def read_file(task: Task, analysed: Container[bytes], job: Job) -> Finding | None:
    """None if the file vanished or changed meanwhile. Content in ``analysed`` is not decoded again."""
    try:
        before = os.stat(task.path)
        if not stat.S_ISREG(before.st_mode):
            return None
        finding = _examine(task, Finding(task.root, task.relative, stamp_of(before)), analysed, job)
        return finding if stamp_of(os.stat(task.path)) == finding.stamp else None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:  # No fault of the content, so the next scan tries again.
        failure = unreadable_reason(error) if has_audio_name(task.relative) else None
        return Finding(task.root, task.relative, None, failure=failure)


def _examine(task: Task, blank: Finding, analysed: Container[bytes], job: Job) -> Finding:
    named_as_audio = has_audio_name(task.relative)
    if not named_as_audio and (task.size == 0 or task.path.lower().endswith(_UNFINISHED)):
        return blank
    content = xxhash.xxh3_128()
    with open(task.path, "rb", buffering=0) as file:
        if not named_as_audio:
            head = file.read(HEAD_BYTES)
            if not looks_like_audio(head):
                return blank
            content.update(head)
        while block := file.read(_BLOCK_BYTES):
            job.checkpoint()
            content.update(block)
    digest = content.digest()
    if digest in analysed:
        return blank._replace(digest=digest)

    # Only now: a rescan that finds nothing new should not wait for the numeric libraries.
    from audiosearch.audio.tags import read_tags
    from audiosearch.workflows.analyse import analyse_file

    try:
        return blank._replace(digest=digest, sound=Sound(*analyse_file(task.path, job), read_tags(task.path)))
    except UnreadableAudioError as error:
        if isinstance(error.__cause__, OSError):
            raise error.__cause__ from None
        return blank._replace(failure=str(error)) if named_as_audio else blank
    except MemoryError:
        raise OSError("not enough memory") from None
    except (CancelledError, OSError, ImportError):
        raise
    except Exception as error:  # One odd file must not stop a scan of thousands.
        _log.exception("Analysing %r failed.", task.path)
        return blank._replace(failure=f"could not be analysed ({type(error).__name__}); the log has details")
