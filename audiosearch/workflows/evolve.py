"""Evolving features for a library."""

from audiosearch.progress import Job
from audiosearch.workflows.session import Session

STAGE = "Evolve"


def needs_evolving(session: Session) -> bool:
    """Whether there are labels enough, and they or the classifier have changed since the last evolution."""
    return False


def evolve(session: Session, job: Job) -> None:
    """Evolve a space from the library's labels, and let search use it if it helps."""
    raise NotImplementedError
