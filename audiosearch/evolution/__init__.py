"""Evolutionary feature synthesis: MD PSO, the particle encoding and the `EFS` transformer."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from audiosearch.evolution.estimator import EFS

__all__ = ["EFS"]


def __getattr__(name: str) -> object:
    """`EFS` loads on demand: applying a stored space must not wait for scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from audiosearch.evolution.estimator import EFS

    return EFS
