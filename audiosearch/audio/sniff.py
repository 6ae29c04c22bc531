"""What a file's bytes say about it, before any decoder is asked."""

import os
import re
from typing import BinaryIO

HEAD_BYTES = 512

_UNCOMPRESSED = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....WAVE|FORM....(AIF[FC]|8SVX|16SV)|riff|caff|\.snd|dns\.|NIST_1A|Creative",
    re.DOTALL,
)
_ABLETON = re.compile(rb"FORM....AIFC.*COMM.{22}able", re.DOTALL)
_ASF = bytes.fromhex("3026b2758e66cf11")
_ASF_ENCRYPTION = re.compile(
    b"|".join(re.escape(bytes.fromhex(guid)) for guid in ("fbb3112223bdd211b4b7", "14e68a292226174cb935"))
)
_MP4_ENCRYPTION = re.compile(rb"sinf\0\0\0\x0cfrma|\0\0..(drms|aavd)\0{6}", re.DOTALL)
_PLAYLIST = re.compile(rb"(\xef\xbb\xbf)?\s*(#EXTM3U|\[playlist\]|ffconcat|<asx|(https?|rtsp|mms)://)", re.I)
_OGG_PAGE = re.compile(rb"OggS\0.(.{8})", re.DOTALL)
_SEARCHED_BYTES = 2**16
_CHAIN_SEARCHED_BYTES = 2**25


def is_uncompressed(head: bytes) -> bool:
    return bool(_UNCOMPRESSED.match(head))


def is_one_page_vorbis(file: BinaryIO, head: bytes) -> bool:
    """FFmpeg misplaces the end of an Ogg Vorbis file that has all its audio in one page."""
    if not head.startswith(b"OggS") or b"\x01vorbis" not in head[:64]:
        return False
    data = _read(file, 0, _SEARCHED_BYTES)
    timed_pages = [time for time in _OGG_PAGE.findall(data) if time not in (b"\0" * 8, b"\xff" * 8)]
    return len(data) < _SEARCHED_BYTES and len(timed_pages) == 1


def refusal(file: BinaryIO, head: bytes) -> str | None:
    """Why this file should not be decoded at all. Protected audio would come out as noise."""
    if not head:
        return "is empty"
    if _PLAYLIST.match(head):
        return "is a playlist, not audio"
    if _ABLETON.match(head):
        return "is protected: only Ableton Live can open it"
    if head.startswith(_ASF):
        protected = _ASF_ENCRYPTION.search(_read(file, 0, _SEARCHED_BYTES))
    else:
        protected = _MP4_ENCRYPTION.search(_mp4_description(file)) if head[4:8] == b"ftyp" else None
    return "is protected against copying (DRM)" if protected else None


def is_chained_ogg(path: str) -> bool:
    """Whether one stream follows another, each with timestamps of its own."""
    with open(path, "rb") as file:
        head = file.read(_CHAIN_SEARCHED_BYTES)
        tail = _read(file, max(0, os.fstat(file.fileno()).st_size - _SEARCHED_BYTES), _SEARCHED_BYTES)
    last_page = tail[tail.rfind(b"OggS\0") :]
    # Streams that play together all begin in the first pages. Later ones may even reuse the serial number.
    return last_page[14:18] != head[14:18] or head.find(b"OggS\0\x02", HEAD_BYTES) > 0


def _mp4_description(file: BinaryIO) -> bytes:
    """The start of the ``moov`` box, which may lie before or after the audio."""
    position, length = 0, os.fstat(file.fileno()).st_size
    while position < length:
        box = _read(file, position, 16)
        size = int.from_bytes(box[:4])
        if box[4:8] == b"moov":
            return _read(file, position, min(size, _SEARCHED_BYTES))
        size = int.from_bytes(box[8:]) if size == 1 else size
        position += size if size >= 8 else length
    return b""


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)
