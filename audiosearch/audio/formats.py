"""Which files are taken for audio, and the limits on them."""

import os

from audiosearch.errors import UnreadableAudioError

_SUFFIXES = """
    wav wave bwf rf64 w64 aif aiff aifc au snd caf sph nist voc 8svx
    flac ape wv tta tak shn dsf dff
    mp3 mp2 mpa aac m4a m4b m4r m4p aax ogg oga opus spx wma ac3 eac3 ec3 dts amr awb mpc mka weba 3ga
    mp4 m4v mov mkv webm avi wmv asf 3gp 3g2 ogv flv mpg mpeg mts m2ts mxf
"""
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
"""In lower case. They choose the files that a scan opens; the content alone chooses the decoder."""

MAX_HOURS = 48
MAX_CHANNELS = 256
MIN_RATE = 500
MAX_RATE = 3_072_000


def has_audio_name(path: bytes) -> bool:
    return os.fsdecode(b"." + path.rpartition(b".")[2].lower()) in AUDIO_SUFFIXES


def unreadable_reason(error: OSError) -> str:
    return f"cannot be read: {(error.strerror or str(error)).lower()}"


def check_layout(rate: int, channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise UnreadableAudioError(f"has {channels} channels; the limit is {MAX_CHANNELS}")
    if not MIN_RATE <= rate <= MAX_RATE:
        raise UnreadableAudioError(
            f"has a sample rate of {rate:,} Hz; the limits are {MIN_RATE:,} and {MAX_RATE:,} Hz"
        )


def check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise UnreadableAudioError(f"is longer than the limit of {MAX_HOURS} hours")
