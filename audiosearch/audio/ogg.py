"""Two shapes of Ogg file that FFmpeg reads wrongly unless it is helped."""

import itertools
import os
import re
from typing import BinaryIO

_PAGE = b"OggS\0"
_FIRST_PAGE = _PAGE + b"\x02" + bytes(8)
_PAGE_TIME = re.compile(_PAGE + rb".(.{8})", re.DOTALL)
_MAX_PAGE_BYTES = 2**16
_FIRST_PAGES_BYTES = 512
_SCAN_BYTES = 2**22


def is_one_page_vorbis(file: BinaryIO, head: bytes) -> bool:
    """FFmpeg misplaces the end of a Vorbis file that has all its audio in one page."""
    if not head.startswith(_PAGE) or b"\x01vorbis" not in head[:64]:
        return False
    file.seek(0)
    data = file.read(_MAX_PAGE_BYTES)
    timed_pages = [time for time in _PAGE_TIME.findall(data) if time not in (bytes(8), b"\xff" * 8)]
    return len(data) < _MAX_PAGE_BYTES and len(timed_pages) == 1


def chain_links(file: BinaryIO, head: bytes) -> list[tuple[int, int]]:
    """The byte ranges of the streams in a chain, each with its own format and clock. Empty for no chain."""
    if not head.startswith(_PAGE):
        return []
    length = os.fstat(file.fileno()).st_size
    file.seek(max(0, length - _MAX_PAGE_BYTES))
    tail = file.read()
    same_serial = tail[tail.rfind(_PAGE) :][14:18] == head[14:18]
    starts = [0]
    for offset in range(0, length, _SCAN_BYTES):
        file.seek(offset)
        data = file.read(min(_SCAN_BYTES + len(_FIRST_PAGE), length))
        for page in re.finditer(_FIRST_PAGE, data):
            # Streams that play together have their first pages side by side.
            if offset + page.start() > starts[-1] + _FIRST_PAGES_BYTES:
                starts.append(offset + page.start())
        # Links should differ in serial number, but joined copies of short files do not.
        if same_serial and len(starts) == 1:
            return []
    return list(itertools.pairwise([*starts, length])) if len(starts) > 1 else []
