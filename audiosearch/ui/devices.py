"""Choosing the microphone and the loudspeaker."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from audiosearch.audio.devices import Direction, device_names
from audiosearch.ui.context import Context
from audiosearch.ui.text import menu_text


class DeviceMenu(QMenu):
    """Lists the devices that are there when it opens. The choice is remembered by name."""

    def __init__(self, context: Context, direction: Direction, parent: QWidget) -> None:
        super().__init__("&Microphone" if direction == "input" else "&Output", parent)
        self._context, self._direction = context, direction
        self._setting = f"devices/{direction}"
        self.aboutToShow.connect(self._look)
        self._list([])

    def _look(self) -> None:
        direction = self._direction
        self._context.workers.run(
            lambda _: device_names(direction), self._list, key=self, failed=self._explain
        )

    def _list(self, names: list[str]) -> None:
        chosen = str(self._context.settings.value(self._setting, ""))
        self.clear()
        for name in dict.fromkeys(["", *names, chosen]):
            title = (
                menu_text(name if name in names else f"{name} (not connected)") if name else "System default"
            )
            entry = self.addAction(title, partial(self._choose, name))
            entry.setCheckable(True)
            entry.setChecked(name == chosen)

    def _explain(self, problem: str) -> None:
        self.clear()
        self.addAction(menu_text(problem)).setEnabled(False)

    def _choose(self, name: str) -> None:
        self._context.settings.setValue(self._setting, name)
        if self._direction == "output":
            self._context.speaker.player.set_device(name or None)
