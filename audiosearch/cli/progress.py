"""Progress on standard error: a bar in a terminal, and an occasional plain line in a log."""

import shutil
import threading
import time
from typing import TYPE_CHECKING, Any

import click

from audiosearch.progress import Progress

if TYPE_CHECKING:
    from tqdm import tqdm

_LINE_SECONDS = 5.0
_drawn: "list[tqdm[Any]]" = []


def clear_bars() -> None:
    """Make way for other output. A bar comes back with its next step."""
    for bar in _drawn:
        bar.clear()


def _figures(progress: Progress) -> str:
    if not progress.total:
        return f"{progress.done:,}" if progress.done else "..."
    text = f"{progress.done:,} / {progress.total:,}"
    if progress.seconds_left is None or progress.done == progress.total:
        return text
    minutes, seconds = divmod(round(progress.seconds_left), 60)
    return f"{text}, {minutes}:{seconds:02} left"


class Lines:
    def __init__(self) -> None:
        self._due = time.monotonic() + _LINE_SECONDS
        self._unsaid: Progress | None = None

    def show(self, progress: Progress) -> None:
        self._unsaid = progress
        if time.monotonic() >= self._due:
            self._say(progress)

    def close(self, *, finished: bool) -> None:
        if finished and self._unsaid is not None and self._unsaid.total > 1:
            self._say(self._unsaid)

    def _say(self, progress: Progress) -> None:
        self._due, self._unsaid = time.monotonic() + _LINE_SECONDS, None
        click.echo(f"{progress.stage} {_figures(progress)}", err=True)


class Bar:
    def __init__(self) -> None:
        from tqdm import tqdm

        tqdm.monitor_interval = 0
        tqdm.set_lock(threading.RLock())  # Its own lock would start the multiprocessing machinery.
        columns, rows = shutil.get_terminal_size()  # tqdm draws nothing if a terminal reports no size.
        self._bar = tqdm(leave=False, ncols=columns - 1, nrows=rows, miniters=0, delay=0.2)
        _drawn.append(self._bar)

    def show(self, progress: Progress) -> None:
        bar = self._bar
        bar.total = progress.total or None
        bar.bar_format = f"{progress.stage} {'|{bar}| ' if progress.total else ''}{_figures(progress)}"
        bar.update(progress.done - bar.n)

    def close(self, *, finished: bool) -> None:
        _drawn.pop()
        self._bar.close()
