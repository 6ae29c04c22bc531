"""The three background stages, and the rule that each follows the one before when it is needed."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from audiosearch.progress import Job, Progress
from audiosearch.ui.workers import Pool, Workers
from audiosearch.workflows.session import Session

EXTRACT, TRAIN, EVOLVE = STAGE_NAMES = ("Extract", "Train", "Evolve")
Work = Callable[[Job], object]

# Someone who is labelling does so in bursts; training waits for the end of one.
QUIET_MILLISECONDS = 1200


@dataclass
class Stage:
    job: Job | None = None
    """None unless it is running."""
    progress: Progress | None = None
    outcome: str = ""
    """How the last run ended: "done", "failed", "cancelled", or empty before the first."""
    problem: str = ""
    automatic: bool = False
    waiting: deque[tuple[Work, bool]] = field(default_factory=deque)


class Stages(QObject):
    """Every signal's first argument is the stage's name."""

    changed = Signal(str)
    """It started, ended, was paused or resumed, or made progress."""
    finished = Signal(str, object)
    """With the workflow's result."""
    failed = Signal(str, object)
    """With the message."""
    ended = Signal(str)
    """After `finished` or `failed`, and after being cancelled."""

    def __init__(self, session: Session, workers: Workers, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._workers = workers
        self._stages = {name: Stage() for name in STAGE_NAMES}
        self._due: list[str] = []
        self._halted = False
        self._quiet = QTimer(self, singleShot=True, interval=QUIET_MILLISECONDS)
        self._quiet.timeout.connect(self._continue_learning)

    def __getitem__(self, name: str) -> Stage:
        return self._stages[name]

    @property
    def jobs(self) -> list[Job]:
        return [stage.job for stage in self._stages.values() if stage.job is not None]

    @property
    def idle(self) -> bool:
        return not self.jobs and not self._due

    def running(self, name: str) -> bool:
        return self[name].job is not None

    def paused(self, name: str) -> bool:
        job = self[name].job
        return job is not None and job.paused

    def start(self, name: str, work: Work | None = None, *, automatic: bool = False) -> None:
        """Run ``work(job)``, or else the stage's usual workflow.

        Extractions take turns; a training or an evolution replaces the one that is running.
        """
        self._halted &= automatic
        if name != EXTRACT:
            self.cancel(name)
        self[name].waiting.append((work or partial(_run_usual, name, self._session), automatic))
        self._start_next(name)

    def pause(self, name: str, paused: bool = True) -> None:
        if (job := self[name].job) is not None:
            (job.pause if paused else job.resume)()
            self.changed.emit(name)

    def finish_early(self, name: str) -> None:
        if (job := self[name].job) is not None:
            job.finish_early()
            self.changed.emit(name)

    def cancel(self, name: str) -> None:
        self[name].waiting.clear()
        if (job := self[name].job) is not None:
            job.cancel()
            self.changed.emit(name)

    def cancel_all(self) -> None:
        """Nothing then learns by itself until the user starts a stage or changes a label."""
        self._halted = True
        self._due.clear()
        self._workers.cancel(self)
        for name in STAGE_NAMES:
            self.cancel(name)

    def learn_soon(self) -> None:
        """Train and then evolve, each if it is needed, once nothing else is running."""
        self._workers.cancel(self)
        self._due, self._halted = [TRAIN, EVOLVE], False
        self._quiet.start()

    def labels_changed(self) -> None:
        """What began by itself on the old labels is not worth finishing."""
        for name in (TRAIN, EVOLVE):
            if self[name].automatic:
                self.cancel(name)
        self.learn_soon()

    def _start_next(self, name: str) -> None:
        stage = self[name]
        if stage.job is not None or not stage.waiting:
            return
        work, stage.automatic = stage.waiting.popleft()
        stage.progress, stage.outcome, stage.problem = None, "cancelled", ""
        stage.job = self._workers.run(
            work,
            partial(self._finish, name),
            pool=Pool.BULK,
            failed=partial(self._fail, name),
            progress=partial(self._advance, name),
            ended=partial(self._end, name),
        )
        self.changed.emit(name)

    def _advance(self, name: str, progress: Progress) -> None:
        self[name].progress = progress
        self.changed.emit(name)

    def _finish(self, name: str, result: object) -> None:
        self[name].outcome = "done"
        if name == EXTRACT and not self._halted:
            self._due = [TRAIN, EVOLVE]
        elif name == TRAIN and not self._due:
            self._due = [EVOLVE]
        self.finished.emit(name, result)

    def _fail(self, name: str, message: str) -> None:
        self[name].outcome, self[name].problem = "failed", message
        self.failed.emit(name, message)

    def _end(self, name: str) -> None:
        self[name].job = None
        self.ended.emit(name)
        self.changed.emit(name)
        self._start_next(name)
        if not self._quiet.isActive():
            self._continue_learning()

    def _continue_learning(self) -> None:
        if self.jobs or not self._due:
            return
        name = self._due[0]

        def decide(needed: bool) -> None:
            if not self.jobs:
                self._due.remove(name)
                if needed:
                    self.start(name, automatic=True)
                self._continue_learning()

        self._workers.run(
            lambda _: _is_needed(name, self._session),
            decide,
            key=self,
            pool=Pool.BULK,
            failed=lambda _: decide(False),
        )


# The workflows are imported on a worker: numba and scikit-learn take seconds.
def _run_usual(name: str, session: Session, job: Job) -> object:
    if name == EXTRACT:
        from audiosearch.workflows.indexing.index import rescan

        return rescan(session, job)
    if name == TRAIN:
        from audiosearch.workflows.training.train import update_training

        update_training(session, job)
        return None
    from audiosearch.workflows.evolving.evolve import evolve

    return evolve(session, job)


def _is_needed(name: str, session: Session) -> bool:
    if name == TRAIN:
        from audiosearch.workflows.training.train import needs_training

        return needs_training(session)
    from audiosearch.workflows.evolving.evolve import needs_evolving

    return needs_evolving(session)
