"""What-if edits by mouse and keyboard, in any notebook that runs Jupyter widgets."""

from typing import Any

from anywidget import AnyWidget
from traitlets import Unicode

from mc_latent.errors import InputError
from mc_latent.explain.picture import asset, body, render
from mc_latent.explain.what_if import WhatIf

_EDITS = ("pin", "unpin", "alternative", "forbid", "remove", "reword", "turn_off", "turn_on")


class WhatIfWidget(AnyWidget):
    """Each click calls a method of `WhatIf`. `current` is the result, for use in later cells."""

    _esm = str(asset("widget.js"))
    _css = str(asset("picture.css") + asset("widget.css"))
    html = Unicode().tag(sync=True)
    problem = Unicode().tag(sync=True)

    def __init__(self, start: WhatIf) -> None:
        super().__init__()
        self._history = [start]
        self._draw()
        self.on_msg(lambda _, request, buffers: self.handle(**request))

    @property
    def current(self) -> WhatIf:
        return self._history[-1]

    def handle(self, action: str, **arguments: Any) -> None:
        """Carry out a click. One that cannot be leaves the picture as it is, and says why."""
        try:
            if action in _EDITS:
                edited = getattr(self.current, action)(**arguments)
                if edited is not self.current:
                    self._history.append(edited)
            elif action == "undo":
                self._history = self._history[:-1] or self._history
            elif action == "reset":
                self._history = self._history[:1]
        except InputError as error:
            self.problem = str(error)
        else:
            self.problem = ""
            self._draw()

    def __repr__(self) -> str:
        return "<The what-if widget: run this cell in Jupyter to use it>"

    def _draw(self) -> None:
        controls = render(
            "controls.html",
            scorers=self.current.scorers,
            example=self.current.example,
            undoable=len(self._history) > 1,
        )
        self.html = controls + body(self.current, editable=True)
