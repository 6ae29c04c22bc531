"""How a long job reports progress, and is paused or cancelled."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass

from audiosearch.errors import CancelledError


@dataclass(frozen=True)
class Progress:
    """``done`` of ``total`` steps of ``stage``; ``total`` is 0 while it is unknown."""

    stage: str
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    detail: object = None
    """The stage's live results, for a view that knows their type."""


class Job:
    """Passed to a workflow, which calls `report` or `checkpoint` often. Any thread may steer it."""

    def __init__(self, listener: Callable[[Progress], None] | None = None) -> None:
        self._listener = listener
        self._running = threading.Event()
        self._running.set()
        self.cancelled = False
        self.finishing = False

    @property
    def paused(self) -> bool:
        return not self._running.is_set()

    def pause(self) -> None:
        if not self.cancelled:
            self._running.clear()

    def resume(self) -> None:
        self._running.set()

    def cancel(self) -> None:
        self.cancelled = True
        self.resume()

    def finish_early(self) -> None:
        """Ask a job that improves step by step to stop and keep its best so far."""
        self.finishing = True
        self.resume()

    def checkpoint(self) -> None:
        """Wait while paused, and raise `CancelledError` once cancelled."""
        self._running.wait()
        if self.cancelled:
            raise CancelledError

    def report(self, progress: Progress) -> None:
        if self._listener is not None:
            self._listener(progress)
        self.checkpoint()


def worker_count() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
