"""Recording from a microphone. No call waits for the device; the window polls from a timer."""

from collections import deque
from typing import NamedTuple

import numpy as np

from audiosearch.arrays import Floats
from audiosearch.audio.devices import DeviceStream
from audiosearch.audio.mixing import to_mono
from audiosearch.audio.sources import Samples
from audiosearch.errors import DeviceError

MAX_SECONDS = 600
PEAK_RATE = 50
"""Live peaks a second."""


class Take(NamedTuple):
    """A recording in progress."""

    seconds: float
    level: float
    """The latest peak, with full scale at 1."""
    peaks: Floats
    """The whole take's peaks so far, `PEAK_RATE` a second."""
    full: bool
    """`MAX_SECONDS` is reached, and nothing more is kept."""


class Recorder:
    """The microphone is open only between `start` and `stop`."""

    def __init__(self) -> None:
        self._stream: DeviceStream | None = None
        self._clear()

    @property
    def recording(self) -> bool:
        return self._stream is not None

    def start(self, device: str | None = None) -> None:
        self.close()
        arrived = self._arrived
        self._stream = DeviceStream("input", device, lambda buffer: arrived.append(buffer.copy()))

    def poll(self) -> Take:
        """Raises `DeviceError` if the device is missing or has gone; `stop` still gives what was heard."""
        rate = 0
        if self._stream is not None:
            self._stream.check()
            rate = self._drain(self._stream)
        seconds = self._frames / rate if rate else 0.0
        return Take(seconds, float(self._peaks[-3:].max(initial=0)), self._peaks, seconds >= MAX_SECONDS)

    def stop(self) -> Samples:
        """The mono recording. Raises `DeviceError` if the microphone gave nothing."""
        stream = self._stream
        rate = 0 if stream is None else self._drain(stream)
        blocks = self._blocks
        self.close()
        if not blocks:
            if stream is not None:
                stream.check()
            raise DeviceError("Nothing was recorded. Let the recording run a little longer.")
        samples = to_mono(np.concatenate(blocks))
        if not samples.any():
            raise DeviceError(
                "The microphone gave pure silence. Check that it is not muted, "
                "and that the system lets AudioSearch use it."
            )
        return Samples(samples, rate)

    def close(self) -> None:
        """Release the microphone and forget the take."""
        if self._stream is not None:
            self._stream.close()
            self._stream = None
        self._clear()

    def _clear(self) -> None:
        self._arrived: deque[Floats] = deque()
        self._blocks: list[Floats] = []
        self._frames = 0
        self._peaks: Floats = np.empty(0, np.float32)
        self._unmetered: Floats = np.empty(0, np.float32)

    def _drain(self, stream: DeviceStream) -> int:
        fresh = [self._arrived.popleft() for _ in range(len(self._arrived))]
        room = MAX_SECONDS * stream.rate - self._frames
        if fresh and room > 0:
            block = np.concatenate(fresh)[:room]
            self._blocks.append(block)
            self._frames += len(block)
            levels = np.concatenate([self._unmetered, np.abs(block).max(axis=1)])
            step = stream.rate // PEAK_RATE
            whole = len(levels) // step * step
            self._peaks = np.concatenate([self._peaks, levels[:whole].reshape(-1, step).max(axis=1)])
            self._unmetered = levels[whole:]
        return stream.rate
