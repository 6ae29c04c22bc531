"""The scatter itself: zoom, pan, hover, click and lasso."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QPolygonF,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from audiosearch.arrays import Bools, Ints
from audiosearch.learning.layout import Points
from audiosearch.ui.map.painting import dot_radius, draw_dots, enclosed, qt_point, within
from audiosearch.ui.theme import Theme

_MARGIN = 28
_PICKING_PIXELS = 10
_DRAG_PIXELS = 5
_MOST_ZOOM = 200
_LINKED_MATCHES = 5
_PAN_KEYS = {Qt.Key.Key_Left: 1, Qt.Key.Key_Right: -1, Qt.Key.Key_Up: 1j, Qt.Key.Key_Down: -1j}
_ZOOM_KEYS = {Qt.Key.Key_Plus: 1.5, Qt.Key.Key_Equal: 1.5, Qt.Key.Key_Minus: 1 / 1.5}


class MapCanvas(QWidget):
    """Sounds are named by their position in the points; -1 is none."""

    hovered = Signal(int)
    clicked = Signal(int)
    activated = Signal(int)
    selection_changed = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.selected: Bools = np.zeros(0, bool)
        self.panning = False
        """Whether a drag with the left button pans. The middle button always does."""
        self.points: Points = np.zeros(0, np.complex64)
        self._inks: Ints = np.zeros(0, np.uint32)
        self._hollow: Bools = np.zeros(0, bool)
        self._order: Ints = np.zeros(0, int)
        self.query: complex | None = None
        self.matches: Sequence[int] = ()
        self._hover = self._current = -1
        self._centre, self._extent, self._zoom = 0j, 1 + 1j, 1.0
        self._trail: list[QPointF] = []
        self._dragging = False
        self._dots: QPixmap | None = None
        self._radius = 4.0
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(240, 160)
        self.setAccessibleName("Map of the library")

    def set_points(self, points: Points) -> None:
        """Follow with `set_colours`."""
        self.points, self.selected = points, np.zeros(len(points), bool)
        self._order, self.matches, self.query = np.zeros(0, int), (), None
        self._hover = self._current = -1
        self.show_all()
        self.selection_changed.emit()

    def set_colours(self, inks: Ints, hollow: Bools, behind: Bools) -> None:
        self._inks, self._hollow, self._order = inks, hollow, np.argsort(~behind, kind="stable")
        self._redraw()

    def mark(self, query: complex | None, matches: Sequence[int]) -> None:
        self.query, self.matches = query, matches
        self.update()

    def select(self, selected: Bools) -> None:
        self.selected = selected
        self._redraw()
        self.selection_changed.emit()

    def show_all(self) -> None:
        x, y = self.points.real, self.points.imag
        if len(x):
            low, high = complex(x.min(), y.min()), complex(x.max(), y.max())
            self._centre, self._extent, self._zoom = (low + high) / 2, high - low + 1 + 1j, 1.0
        self._redraw()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        """What lies under ``about`` stays there."""
        offset = 0j if about is None else complex(about.x(), about.y()) - self._middle
        before = self._from_pixels(offset)
        self._zoom = float(np.clip(self._zoom * factor, 1, _MOST_ZOOM))
        self._centre += before - self._from_pixels(offset)
        if self._zoom == 1:
            self.show_all()
        self._redraw()

    def pixels(self, points: Points | complex) -> Points:
        relative, scale = np.asarray(points - self._centre, np.complex64), self._scale
        return np.asarray(relative.real * scale.real + 1j * (relative.imag * scale.imag) + self._middle)

    def sound_at(self, position: QPointF) -> int:
        if not len(self.points):
            return -1
        distances = np.abs(self.pixels(self.points) - complex(position.x(), position.y()))
        nearest = int(distances.argmin())
        return nearest if distances[nearest] <= _PICKING_PIXELS else -1

    @property
    def _middle(self) -> complex:
        return complex(self.width(), self.height()) / 2

    @property
    def _scale(self) -> complex:
        """Pixels to the unit along x and y. The axes mean nothing, so each fills the widget."""
        width, height = self.width() - 2 * _MARGIN, self.height() - 2 * _MARGIN
        return complex(width / self._extent.real, height / self._extent.imag) * self._zoom

    def _from_pixels(self, offset: complex) -> complex:
        return complex(offset.real / self._scale.real, offset.imag / self._scale.imag)

    def _pan(self, pixels: complex) -> None:
        self._centre -= self._from_pixels(pixels)
        self._redraw()

    def _redraw(self) -> None:
        self._dots = None
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _PAN_KEYS:
            self._pan(60 * _PAN_KEYS[key])
        elif key in _ZOOM_KEYS:
            self.zoom(_ZOOM_KEYS[key])
        elif key == Qt.Key.Key_Escape and self.selected.any():
            self.select(np.zeros_like(self.selected))
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            self._trail, self._dragging = [event.position()], False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (sound := self.sound_at(event.position())) >= 0:
            self.activated.emit(sound)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        if not self._trail:
            if (sound := self.sound_at(position)) != self._hover:
                self._hover = sound
                self.hovered.emit(sound)
                self.update()
        elif self._dragging or (position - self._trail[0]).manhattanLength() > _DRAG_PIXELS:
            self._dragging = True
            if self.panning or event.buttons() & Qt.MouseButton.MiddleButton:
                moved, self._trail = position - self._trail[-1], [position]
                self._pan(complex(moved.x(), moved.y()))
            else:
                self._trail.append(position)
                self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        trail, self._trail = self._trail, []
        adding = bool(
            event.modifiers() & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier)
        )
        if self._dragging and len(trail) > 2:
            self.select(enclosed(self.pixels(self.points), trail, self.size()) | (self.selected & adding))
        elif trail and not self._dragging:
            self._click(self.sound_at(event.position()), adding)
        self.update()

    def _click(self, sound: int, adding: bool) -> None:
        self._current = sound
        if sound >= 0:
            self.clicked.emit(sound)
        if adding and sound >= 0:
            self.select(self.selected ^ (np.arange(len(self.selected)) == sound))
        elif sound < 0 and not adding:
            self.select(np.zeros_like(self.selected))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._dots is None:
            self._dots = self._draw_dots()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._dots)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_search(painter)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for sound, width in ((self._current, 2.0), (self._hover, 1.0)):
                if sound >= 0:
                    painter.setPen(QPen(self._theme.colour("text"), width))
                    painter.drawEllipse(self._place(self.points[sound]), self._radius + 3, self._radius + 3)
            if len(self._trail) > 1:
                painter.setPen(QPen(self._theme.colour("accent"), 1, Qt.PenStyle.DashLine))
                painter.setBrush(self._theme.colour("accent", 36))
                painter.drawPolygon(QPolygonF(self._trail), Qt.FillRule.WindingFill)

    def _place(self, point: complex) -> QPointF:
        return qt_point(complex(self.pixels(point)))

    def _draw_dots(self) -> QPixmap:
        dots = QPixmap(self.size() * self.devicePixelRatioF())
        dots.setDevicePixelRatio(self.devicePixelRatioF())
        dots.fill(self._theme.colour("base"))
        positions = self.pixels(self.points)
        shown = self._order[within(positions, self.size())[self._order]]
        self._radius = dot_radius(len(shown), self.size())
        chosen = self.selected[shown]
        with QPainter(dots) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for part, opacity in (
                (shown[~chosen], 0.3 if self.selected.any() else 0.92),
                (shown[chosen], 1),
            ):
                painter.setOpacity(opacity)
                draw_dots(
                    painter, self.size(), positions[part], self._inks[part], self._hollow[part], self._radius
                )
        return dots

    def _draw_search(self, painter: QPainter) -> None:
        theme, ring = self._theme, self._radius + 2.5
        places = [self._place(self.points[sound]) for sound in self.matches]
        if self.query is not None:
            painter.setPen(QPen(theme.colour("text", 70), 1))
            for place in places[:_LINKED_MATCHES]:
                painter.drawLine(self._place(self.query), place)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for rank, place in enumerate(places):
            painter.setPen(QPen(theme.colour("text", 230 if rank < 10 else 110), 1.2))
            painter.drawEllipse(place, ring, ring)
        if self.query is not None:
            self._draw_query(painter, self._place(self.query))

    def _draw_query(self, painter: QPainter, place: QPointF) -> None:
        theme = self._theme
        painter.setPen(QPen(theme.colour("base"), 2))
        painter.setBrush(theme.colour("text"))
        painter.drawPolygon(QPolygonF([place + qt_point(9 * 1j**corner) for corner in range(4)]))
        tag = QRectF(
            0, 0, painter.fontMetrics().horizontalAdvance("Query") + 12, painter.fontMetrics().height() + 2
        )
        tag.moveCenter(place + QPointF(0, -22 if place.y() > 36 else 22))
        painter.drawRoundedRect(tag, 4, 4)
        painter.setPen(theme.colour("base"))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, "Query")
