"""Dots and masks in bulk. Positions are complex numbers, in pixels."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from audiosearch.arrays import Bools, Ints
from audiosearch.learning.layout import Points

_MOST_SMOOTH_DOTS = 2500
"""Antialiased dots cost a few microseconds each; more than these are stamped with numpy."""


def qt_point(position: complex) -> QPointF:
    return QPointF(position.real, position.imag)


def within(positions: Points, size: QSize) -> Bools:
    x, y = positions.real, positions.imag
    return np.asarray((x >= 0) & (x < size.width()) & (y >= 0) & (y < size.height()))


def dot_radius(count: int, size: QSize) -> float:
    """Dots shrink as they crowd."""
    return float(np.clip(0.16 * np.sqrt(size.width() * size.height() / max(count, 1)), 1, 4.5))


def draw_dots(
    painter: QPainter, size: QSize, positions: Points, inks: Ints, hollow: Bools, radius: float
) -> None:
    """``inks`` are opaque ARGB values; ``positions`` lie within ``size``. Later dots cover earlier ones."""
    if len(positions) > _MOST_SMOOTH_DOTS:
        painter.drawImage(
            0, 0, _stamped(size, painter.device().devicePixelRatioF(), positions, inks, hollow, radius)
        )
        return
    for position, ink, is_hollow in zip(positions.tolist(), inks.tolist(), hollow.tolist(), strict=True):
        colour = QColor.fromRgba(ink)
        painter.setPen(QPen(colour, 1.3) if is_hollow else Qt.PenStyle.NoPen)
        painter.setBrush(Qt.BrushStyle.NoBrush if is_hollow else colour)
        painter.drawEllipse(qt_point(position), radius - 0.6 * is_hollow, radius - 0.6 * is_hollow)


def _stamped(
    size: QSize, scale: float, positions: Points, inks: Ints, hollow: Bools, radius: float
) -> QImage:
    radius *= scale
    reach = int(radius) + 1
    width, height = int(size.width() * scale), int(size.height() * scale)
    stride = width + 2 * reach + 1
    # Each pixel takes the last dot that covers it: the numbers of the dots are spread, and then coloured.
    centres = np.zeros((height + 2 * reach + 1, stride), np.int32)
    cells = ((positions.imag * scale).astype(np.intp) + reach) * stride
    cells += (positions.real * scale).astype(np.intp) + reach
    dy, dx = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    numbers, flat = np.arange(1, len(positions) + 1, dtype=np.int32), centres.ravel()
    order = np.argsort(cells.astype(np.int32), kind="stable")
    cells, numbers = cells[order], numbers[order]
    for offset in (dy * stride + dx)[dx**2 + dy**2 <= radius**2 + 0.01].tolist():
        flat[cells + offset] = np.maximum(flat[cells + offset], numbers)
    # At this size a ring cannot be told from a dot, so a proposal is paler instead.
    palette = np.concatenate([[0], np.where(hollow, inks & 0x80FFFFFF, inks)]).astype(np.uint32)
    pixels = palette[centres[reach : reach + height, reach : reach + width]]
    image = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32).copy()
    image.setDevicePixelRatio(scale)
    return image


def enclosed(positions: Points, outline: Sequence[QPointF], size: QSize) -> Bools:
    """Which positions on screen lie inside ``outline``."""
    mask = QImage(size, QImage.Format.Format_Grayscale8)
    mask.fill(0)
    with QPainter(mask) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(Qt.GlobalColor.white)
        painter.drawPolygon(QPolygonF(list(outline)), Qt.FillRule.WindingFill)
    pixels = np.frombuffer(mask.constBits(), np.uint8).reshape(size.height(), mask.bytesPerLine())
    inside = within(positions, size)
    inside[inside] = pixels[positions.imag[inside].astype(int), positions.real[inside].astype(int)] > 0
    return inside
