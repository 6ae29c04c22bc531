"""Buttons and layouts, made the same way everywhere."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLayout,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

Box = TypeVar("Box", bound=QBoxLayout)
Part = QWidget | QLayout | None


def button(
    text: str,
    clicked: Callable[[], object],
    icon: QIcon | None = None,
    tip: str = "",
    *,
    primary: bool = False,
) -> QPushButton:
    """A primary button's icon wants the colour role "on_accent"."""
    made = QPushButton(icon or QIcon(), text)
    made.setToolTip(tip)
    made.setProperty("role", "primary" if primary else "")
    made.clicked.connect(lambda: clicked())
    return made


def icon_button(icon: QIcon, name: str, clicked: Callable[[], object]) -> QToolButton:
    """``name`` is its tooltip and what a screen reader says."""
    action = QAction(icon, name)
    action.triggered.connect(lambda: clicked())
    made = action_button(action)
    action.setParent(made)
    return made


def action_button(action: QAction) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(action)
    made.setIconSize(QSize(18, 18))
    made.setAccessibleName(action.iconText())
    return made


def row(*parts: Part, stretch: Part = None, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    """Side by side. Spare room goes to ``stretch``, and to a gap wherever a part is None."""
    return _fill(QHBoxLayout(), parts, stretch, margin, spacing)


def column(*parts: Part, stretch: Part = None, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    """One above the other; otherwise like `row`."""
    return _fill(QVBoxLayout(), parts, stretch, margin, spacing)


def holding(layout: QLayout, role: str = "") -> QWidget:
    """A widget around ``layout``. The role "card" gives it a background and a border."""
    widget = QWidget()
    widget.setProperty("role", role)
    widget.setLayout(layout)
    return widget


def _fill(box: Box, parts: tuple[Part, ...], stretch: Part, margin: int, spacing: int) -> Box:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QWidget):
            box.addWidget(part, int(part is stretch))
        else:
            box.addLayout(part, int(part is stretch))
    return box
