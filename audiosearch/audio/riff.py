"""The chunks of a little-endian WAV file, with the sizes that recorders leave wrong put right."""

import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_APPENDED_TAG = re.compile(rb"ID3|TAG|APET")
_UNKNOWN_SIZE = 0xFFFFFFFF
_MAX_CHUNKS = 1000
_MAX_TRAILING_JUNK = 2**16


class Chunk(NamedTuple):
    name: bytes
    offset: int
    size: int


def is_wave(head: bytes) -> bool:
    return head[:4] in (b"RIFF", b"RF64", b"BW64") and head[8:12] == b"WAVE"


def chunks(file: BinaryIO) -> Iterator[Chunk]:
    """Each chunk, cut to what the file really holds. The caller may move the file's position."""
    length = os.fstat(file.fileno()).st_size
    position, long_size = 12, None
    for _ in range(_MAX_CHUNKS):
        file.seek(position)
        header = file.read(24)
        if len(header) < 8:
            return
        name, size = struct.unpack_from("<4sI", header)
        position += 8
        if name == b"ds64" and len(header) == 24:
            long_size = int.from_bytes(header[16:], "little")
        elif name == b"data":
            size = _data_size(file, position, size, long_size, length - position)
        size = min(size, length - position)
        yield Chunk(name, position, size)
        position += size + size % 2


def read_chunk(file: BinaryIO, chunk: Chunk, limit: int) -> bytes:
    file.seek(chunk.offset)
    return file.read(min(chunk.size, limit))


def _data_size(file: BinaryIO, offset: int, size: int, long_size: int | None, available: int) -> int:
    if size == _UNKNOWN_SIZE:
        size = available if long_size is None else long_size
    if size >= available:
        return available
    size += (available - size) >> 32 << 32  # the field wraps at 4 GiB
    file.seek(offset + size)
    after = file.read(9)
    if any(_starts_chunk(after[pad:], available - size) for pad in (0, size % 2)):
        return size
    # An interrupted recorder leaves zero, or the size at its last update, with audio beyond it.
    stale = available - size > _MAX_TRAILING_JUNK and any(after) and not _APPENDED_TAG.match(after)
    return available if size == 0 or stale else size


def _starts_chunk(data: bytes, room: int) -> bool:
    return bool(_CHUNK_NAME.match(data)) and int.from_bytes(data[4:8], "little") <= room
