"""How an evolved space reaches the ranking."""

from audiosearch.workflows.guide import Guide
from audiosearch.workflows.session import Session


def evolved_guide(session: Session) -> Guide | None:
    """The evolved space's lift; None if there is none, it is switched off, or it does not help."""
    return None
