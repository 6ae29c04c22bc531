"""What a file's bytes say about it, before any decoder is asked."""

import os
import re
import sys
from typing import BinaryIO

HEAD_BYTES = 512

_UNCOMPRESSED = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....WAVE|FORM....(AIF[FC]|8SVX|16SV)|riff|caff|\.snd|dns\.|NIST_1A|Creative",
    re.DOTALL,
)
_COMPRESSED = re.compile(
    rb"fLaC|OggS|ID3[\2-\4]|wvpk|MAC |#!AMR|\x1aE\xdf\xa3|....ftyp(M4[AB] |mp4[12]|isom|3gp|dash)"
    rb"|0&\xb2u|MPCK|FRM8|DSD |TTA1|\x0bw"
    rb"|\xff[\xe2\xe3\xf0-\xf3\xf8-\xfd]",  # MPEG audio and AAC frames, but not the mark of UTF-16 text.
    re.DOTALL,
)
_ABLETON = re.compile(rb"FORM....AIFC.*COMM.{22}able", re.DOTALL)
_ASF = bytes.fromhex("3026b2758e66cf11")
_ASF_ENCRYPTION = re.compile(
    b"|".join(re.escape(bytes.fromhex(guid)) for guid in ("fbb3112223bdd211b4b7", "14e68a292226174cb935"))
)
_MP4_ENCRYPTION = re.compile(rb"sinf\0\0\0\x0cfrma|\0\0..(drms|aavd)\0{6}", re.DOTALL)
_PLAYLIST = re.compile(rb"(\xef\xbb\xbf)?\s*(#EXTM3U|\[playlist\]|ffconcat|<asx|(https?|rtsp|mms)://)", re.I)
_SEARCHED_BYTES = 2**16


def is_uncompressed(head: bytes) -> bool:
    return bool(_UNCOMPRESSED.match(head))


def looks_like_audio(head: bytes) -> bool:
    return is_uncompressed(head) or bool(_COMPRESSED.match(head))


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


def flac_frames(file: BinaryIO, head: bytes) -> int | None:
    """The length in a FLAC file's header, if the number of its last block bears it out."""
    block, frames = int.from_bytes(head[10:12]), int.from_bytes(head[21:26]) % 2**36
    if not head.startswith(b"fLaC") or not 0 < frames < block * sys.maxunicode:
        return None
    last = (frames - 1) // block
    numbers = [after[2:6] for after in read_tail(file).split(b"\xff\xf8")]
    found = [
        any(number.startswith(code) for number in numbers)
        for code in (chr(n).encode(errors="surrogatepass") for n in (last, last + 1))  # FLAC counts in UTF-8
    ]
    return frames if found == [True, False] else None


def read_tail(file: BinaryIO) -> bytes:
    length = os.fstat(file.fileno()).st_size
    return _read(file, max(0, length - _SEARCHED_BYTES), min(length, _SEARCHED_BYTES))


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
