"""Reading many files on every core, while the calling thread commits what they find."""

import queue
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from audiosearch.audio.formats import has_audio_name
from audiosearch.errors import CancelledError
from audiosearch.library.files import FileTable, Finding
from audiosearch.progress import Job, Progress, worker_count
from audiosearch.workflows.indexing.read import Task, read_file

STAGE = "Extract"
_COMMIT_SECONDS = 0.2
_STOP_SECONDS = 0.3
_QUEUED_PER_WORKER = 500
_UNCOMPRESSED = (b".wav", b".aif", b".aiff", b".w64", b".rf64", b".caf")
_COMPRESSED_COST = 10
"""A compressed byte takes roughly this many times as long as an uncompressed one."""
_FILE_COST = 100_000
"""Opening and describing a file takes about as long as this many uncompressed bytes."""
_TINY_COST = 2 * _FILE_COST


@dataclass
class Tally:
    analysed: int = 0
    reused: int = 0
    unsettled: list[Task] = field(default_factory=list)
    """Files that changed or vanished while they were read."""


def cost(task: Task) -> int:
    """A rough measure of the time that a file takes."""
    if not has_audio_name(task.relative):
        return _FILE_COST // 10
    return _FILE_COST + task.size * (1 if task.relative.lower().endswith(_UNCOMPRESSED) else _COMPRESSED_COST)


def schedule(tasks: Sequence[Task], workers: int) -> list[tuple[Task, int]]:
    """Tasks and their costs. Those long enough to leave a core idle at the end come first."""
    costed = [(task, cost(task)) for task in tasks]
    long = sum(amount for _, amount in costed) / (100 * workers)
    first = sorted((pair for pair in costed if pair[1] > long), key=lambda pair: -pair[1])
    return first + [pair for pair in costed if pair[1] <= long]


class _WorkerJob(Job):
    """Follows the caller's job, and can be stopped without it."""

    def __init__(self, parent: Job) -> None:
        super().__init__()
        self._parent = parent

    def checkpoint(self) -> None:
        while self._parent.paused and not self.cancelled:
            time.sleep(0.05)
        if self.cancelled or self._parent.cancelled:
            raise CancelledError


class _Clock:
    """Estimates the time left from the pace since the first file, which also waits for the compiler."""

    def __init__(self, total: int) -> None:
        self._left = total
        self._done = 0
        self._seconds = 0.0
        self._since_done = 0.0
        self._started = False

    def advance(self, done: int, seconds: float) -> float | None:
        self._left -= done
        self._since_done += seconds
        if done:
            if self._started:
                self._done += done
                self._seconds += self._since_done
            self._started, self._since_done = True, 0.0
        if not self._done:
            return None
        estimate = self._left * self._seconds / self._done
        return max(estimate - self._since_done, estimate / 2)


class _Result(NamedTuple):
    task: Task
    cost: int
    finding: Finding | None


def read_all(table: FileTable, tasks: Sequence[Task], job: Job, workers: int | None) -> Tally:
    """Commits several times a second, so a scan that is stopped in any way loses only its last moment."""
    workers = min(workers or worker_count(), len(tasks))
    planned = schedule(tasks, workers)
    clock = _Clock(sum(amount for _, amount in planned))
    # A tiny file is mostly Python, and threads that take turns at that are slower than one.
    tiny = deque(pair for pair in planned if pair[1] < _TINY_COST)
    others = deque(pair for pair in planned if pair[1] >= _TINY_COST)
    shares = [(tiny, others), *[(others,)] * (workers - 1)]
    finished: queue.Queue[_Result] = queue.Queue(_QUEUED_PER_WORKER * workers)
    analysed = set(table.digests().values())
    worker_job, tally = _WorkerJob(job), Tally()
    total, done = sum(has_audio_name(task.relative) for task in tasks), 0

    job.report(Progress(STAGE, 0, total))
    _keep_freed_memory()
    with threadpool_limits(1):
        pool = ThreadPoolExecutor(workers, "index")
        running = {pool.submit(_work, share, finished, analysed, worker_job) for share in shares}
        try:
            while running:
                started = time.monotonic()
                ended, running = wait(running, _COMMIT_SECONDS, FIRST_EXCEPTION)
                files, amount = _commit(table, finished, tally)
                for future in ended:
                    future.result()
                done += files
                job.report(Progress(STAGE, done, total, clock.advance(amount, time.monotonic() - started)))
        finally:
            worker_job.cancel()
            # One that is stuck in the compiler or on a dead drive touches nothing, and can end by itself.
            pool.shutdown(wait=not wait(running, _STOP_SECONDS).not_done)
    return tally


def _keep_freed_memory() -> None:
    """glibc gives freed arrays back to the system, and faults them in again for every file, up to the size
    of the largest block that it has seen freed.
    """
    np.empty(30 << 20, np.uint8)


def _work(
    queues: Sequence[deque[tuple[Task, int]]], finished: queue.Queue[_Result], analysed: set[bytes], job: Job
) -> None:
    for waiting in queues:
        while True:
            job.checkpoint()
            try:
                task, amount = waiting.popleft()
            except IndexError:
                break
            _hand_in(_Result(task, amount, read_file(task, analysed, job)), finished, analysed, job)


def _hand_in(result: _Result, finished: queue.Queue[_Result], analysed: set[bytes], job: Job) -> None:
    while True:
        try:
            finished.put(result, timeout=0.05)
            break
        except queue.Full:
            job.checkpoint()
    if result.finding is not None and result.finding.digest is not None:
        analysed.add(result.finding.digest)  # Only now, so that copies queue up behind their sound.


def _commit(table: FileTable, finished: queue.Queue[_Result], tally: Tally) -> tuple[int, int]:
    """Store what is queued. Returns how many audio files that was, and their cost."""
    batch = [finished.get() for _ in range(finished.qsize())]
    findings = [result.finding for result in batch if result.finding is not None]
    left_out = {(finding.root, finding.path) for finding in table.record(findings)} if findings else set()
    for task, _, finding in batch:
        if finding is None or (finding.root, finding.path) in left_out:
            tally.unsettled.append(task)
        elif finding.sound is not None:
            tally.analysed += 1
        elif finding.digest is not None:
            tally.reused += 1
    return sum(has_audio_name(result.task.relative) for result in batch), sum(result.cost for result in batch)
