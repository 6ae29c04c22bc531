"""FFmpeg, through PyAV: the first choice for most compressed audio, and for video."""

import contextlib
import gc
import itertools
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, BinaryIO

import av
import av.filter
import numpy as np

from audiosearch.audio.decoder import Block, DecoderError, block_frames
from audiosearch.audio.formats import MAX_HOURS
from audiosearch.audio.wave_decoder import from_unsigned
from audiosearch.errors import UnreadableAudioError

# Only containers that hold their own audio. Playlists and scripts would make FFmpeg open other addresses.
_CONTAINERS = """
    aac ac3 aiff amr ape asf au avi caf dsf dts dtshd eac3 flac flv iff loas matroska mlp mov mp3 mpc mpc8
    mpeg mpegts mxf nistsphere ogg oma rm shn sox tak truehd tta voc w64 wav wv xwma
"""
_OPTIONS = {
    "protocol_whitelist": "file,subfile",
    "format_whitelist": ",".join(_CONTAINERS.split()),
    # An index that outgrows this loses its early entries, and seeking back then lands hours too soon.
    "indexmem": str(2**28),
}
# PyAV 19 dropped this argument, and no longer raises on tags that are not UTF-8.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__[:2]) < 19 else {}

_SEEK_BEYOND = 12.0
"""Seconds. Nearer the start, decoding all the way is quick, and exact whatever the timestamps say."""
_RUN_UP = 1.0
"""Seconds decoded before a seek's target, for the codec's state to settle."""
_BULK_BEYOND = 2.0
"""Seconds. For less, setting up the filter graph costs more than it saves."""
_MAX_BAD_PACKETS = 1000
_LOWEST_BYTES_A_SECOND = 500


class FfmpegDecoder:
    """``links`` are the byte ranges of a chained file, which is read one link after another."""

    def __init__(self, source: str | BinaryIO, links: Sequence[tuple[int, int]] = ()) -> None:
        self._source, self._links = source, links
        self._good_packets = self._bad_packets = 0
        self._open()
        try:
            self._unread: Iterator[av.AudioFrame] | None = None
            first = self._prime()
            self._shape, self._layout = _shape(first), first.layout
            self.rate: int = first.rate
            self.channels: int = self._layout.nb_channels
            self.duration = None if links else self._claimed_duration()
        except BaseException:
            self.close()
            raise

    def read(self, first: int, count: int | None) -> Generator[Block]:
        step = block_frames(self.channels, count)
        wanted = count / self.rate if count is not None else self.duration or np.inf
        if first == 0 and wanted > _BULK_BEYOND and isinstance(self._source, str) and not self._links:
            try:
                for block in self._read_in_bulk(self._source, step):
                    first += len(block)
                    yield block
                if first:
                    return
            except (av.FFmpegError, UnicodeError):
                pass  # A bad packet or a change of format: go on from there, packet by packet.
        position, frames = self._approach(first)
        for block in self._gather(frames, step):
            if position + len(block) > first:
                yield block[max(0, first - position) :]
            position += len(block)

    def close(self) -> None:
        self._container.close()

    def _open(self, link: int = 0) -> None:
        source = self._source
        if not isinstance(source, str):
            source.seek(0)
        elif self._links:
            source = "subfile,,start,{},end,{},,:".format(*self._links[link]) + _address(source)
        else:
            source = _address(source)
        try:
            self._container = av.open(source, "r", container_options=_OPTIONS, **_LENIENT_TAGS)
        except av.FFmpegError as error:
            raise DecoderError(str(error)) from error
        streams = self._container.streams
        playable = [stream for stream in streams.audio if stream.codec_context is not None]
        if not playable:
            silent_film = streams.video and not streams.audio
            self.close()
            raise UnreadableAudioError("has no audio track") if silent_film else DecoderError("no codec")
        self._stream = playable[0]
        for stream in streams:
            if stream.index != self._stream.index:
                stream.discard = av.stream.Discard.all

    def _prime(self) -> av.AudioFrame:
        """The first frame, since headers can be wrong about the format."""
        frames = self._decode_links()
        # Any data named .mp3 passes for MP3 here and there, so more than one frame must decode.
        opening = list(itertools.islice(frames, 4 if self._container.format.name == "mp3" else 1))
        if self._bad_packets:
            opening += itertools.islice(frames, _MAX_BAD_PACKETS)
        if not opening or self._bad_packets > self._good_packets:
            raise DecoderError("no samples")
        self._unread = itertools.chain(opening, frames)
        return opening[0]

    def _claimed_duration(self) -> float | None:
        stream, container = self._stream, self._container
        if stream.duration and stream.time_base:
            claimed = float(stream.duration * stream.time_base)
        else:
            claimed = (container.duration or 0) / av.time_base
        limit = MAX_HOURS * 3600
        # A wrong length must not get a short file refused, so a doubtful one is tried.
        if claimed > limit and (container.size or 0) < limit * _LOWEST_BYTES_A_SECOND:
            reached = self._seek(limit)
            if reached is None or reached[0] < (limit - 60) * self.rate:
                return None
        return claimed if claimed > 0 else None

    def _read_in_bulk(self, path: str, step: int) -> Iterator[Block]:
        """Let a filter graph demux, decode and gather: one call without the GIL, instead of one a packet."""
        with _filter_graph() as graph:
            source = graph.add(
                "amovie",
                filename=_address(path),
                format_name=self._container.format.name.split(",")[0],
                stream_index=str(self._stream.index),
                dec_threads="1",
            )
            source.link_to(sink := graph.add("abuffersink"))
            graph.configure()
            graph.set_audio_frame_size(step)
            while True:
                try:
                    frame = sink.pull()
                except av.EOFError:
                    return
                if not isinstance(frame, av.AudioFrame) or _shape(frame) != self._shape:
                    raise av.FFmpegError(0, "the format differs from the first frame's")
                yield _samples(frame)

    def _decode_links(self) -> Iterator[av.AudioFrame]:
        yield from self._decode()
        for link in range(1, len(self._links)):
            self.close()
            with contextlib.suppress(DecoderError, UnreadableAudioError):
                self._open(link)
                yield from self._decode()

    def _decode(self) -> Iterator[av.AudioFrame]:
        """Frames from where the container stands. Silence replaces bad packets, so that times stay right."""
        lost, last = 0.0, None
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    self._bad_packets += 1
                    lost += float((packet.duration or 0) * (packet.time_base or 0))
                    if self._bad_packets > _MAX_BAD_PACKETS and not self._good_packets:
                        return
                    continue
                self._good_packets += bool(frames)
                for frame in frames:
                    if lost and last is not None:
                        yield from _silence(last, lost)
                    lost, last = 0.0, frame
                    yield frame
        except av.FFmpegError as error:
            raise DecoderError(str(error)) from error

    def _approach(self, target: int) -> tuple[int, Iterator[av.AudioFrame]]:
        """Frames from ``target`` or before, and the position of the first."""
        if target > _SEEK_BEYOND * self.rate and not self._links:
            for run_up in (_RUN_UP, 10 * _RUN_UP):
                reached = self._seek(target / self.rate - run_up)
                if reached is not None and 0 <= reached[0] <= target - _RUN_UP / 2 * self.rate:
                    return reached
        return 0, self._rewind()

    def _rewind(self) -> Iterator[av.AudioFrame]:
        unread, self._unread = self._unread, None
        if unread is not None:
            return unread
        self.close()
        self._open()
        return self._decode_links()

    @cached_property
    def _origin(self) -> float:
        """The timestamp of the first sample, worked back from later ones: the first few are often off."""
        origin = elapsed = 0.0
        for frame in self._rewind():
            if frame.time is not None:
                origin = frame.time - elapsed
            elapsed += frame.samples / frame.rate
            if elapsed > 2 * _RUN_UP:
                break
        return origin

    def _seek(self, seconds: float) -> tuple[int, Iterator[av.AudioFrame]] | None:
        try:
            stamp = int((seconds + self._origin) / (self._stream.time_base or 1))
            self._unread = None
            self._container.seek(stamp, stream=self._stream)
            frames = self._decode()
            frame = next(frames, None)
        except (av.FFmpegError, DecoderError):
            return None
        if frame is None or frame.time is None:
            return None
        return round((frame.time - self._origin) * self.rate), itertools.chain([frame], frames)

    def _gather(self, frames: Iterable[av.AudioFrame], step: int) -> Iterator[Block]:
        """Join frames into blocks, in the first frame's format even where the stream changes its own."""
        for shape, run in itertools.groupby(frames, _shape):
            queue = av.AudioFifo()
            try:
                for frame in run if shape == self._shape else self._convert(run):
                    frame.pts = None
                    queue.write(frame)
                    if queue.samples >= step and (full := queue.read()):
                        yield _samples(full)
            except (av.FFmpegError, ValueError) as error:
                raise DecoderError(str(error)) from error
            finally:
                rest = queue.read()
            if rest is not None:
                yield _samples(rest)

    def _convert(self, frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
        resampler = av.AudioResampler(self._shape[0], self._layout, self.rate)
        for frame in itertools.chain(frames, [None]):
            yield from resampler.resample(frame)


@contextlib.contextmanager
def _filter_graph() -> Iterator[av.filter.Graph]:
    graph = av.filter.Graph()
    graph.threads = 1
    try:
        yield graph
    finally:
        # A graph has no close(), and refers to itself through its filters. Its file would stay open
        # until the next garbage collection.
        for registry in gc.get_referents(graph):
            if isinstance(registry, dict):
                registry.clear()


def _address(path: str) -> str:
    """Without the prefix, FFmpeg takes a name such as ``take:1.wav`` for an address."""
    return "file:" + os.path.abspath(path)


def _shape(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.rate


def _samples(frame: av.AudioFrame) -> Block:
    array = frame.to_ndarray()
    block = array.T if frame.format.is_planar else array.reshape(frame.samples, -1)
    return from_unsigned(block) if block.dtype == np.uint8 else block


def _silence(like: av.AudioFrame, seconds: float) -> Iterator[av.AudioFrame]:
    for left in range(round(min(seconds, 3600) * like.rate), 0, -4096):
        frame = av.AudioFrame(like.format.name, like.layout.name, min(left, 4096))
        frame.rate = like.rate
        for plane in frame.planes:
            plane.update((b"\x80" if like.format.bits == 8 else b"\0") * plane.buffer_size)
        yield frame
