"""What-if edits by mouse and keyboard, in any notebook that runs Jupyter widgets."""

from typing import Any, Generic, TypeVar

from anywidget import AnyWidget
from IPython.display import DisplayHandle, display
from markupsafe import Markup
from traitlets import Unicode

from mc_latent.errors import InputError
from mc_latent.explain.explanation import Explanation
from mc_latent.explain.picture import body
from mc_latent.explain.rendering import asset, render

_EDITS = (
    *("pin", "unpin", "alternative", "forbid", "remove", "reword"),
    *("turn_off", "turn_on", "without_edit"),
)
Editable = TypeVar("Editable", bound=Explanation)


class WhatIfWidget(AnyWidget, Generic[Editable]):
    """Each click calls a method of `WhatIf`. `current` is the result, for use in later cells.

    A notebook does not save a widget. So a plain copy of the picture is shown with it and updated
    on each edit, and the widget hides that copy for as long as it is there itself.
    """

    _esm = str(asset("widget.js"))
    _css = str(asset("picture.css") + asset("widget.css"))
    html = Unicode().tag(sync=True)
    page = Unicode().tag(sync=True)
    """The browser page that it was last shown in. Once that is reloaded, JupyterLab no longer
    updates the copy, so the widget takes no edits until it is shown again."""

    def __init__(self, start: Editable) -> None:
        super().__init__()
        self._history, self.problem = [start], ""
        self._copy: DisplayHandle | None = None
        self._draw()
        self.on_msg(self._answer)

    @property
    def current(self) -> Editable:
        return self._history[-1]

    def handle(self, action: str, **arguments: Any) -> None:
        """Carry out a click. One that cannot be leaves the picture as it is, and says why."""
        before, self.problem = self.current, ""
        if action == "undo":
            self._history = self._history[:-1] or self._history
        elif action in (*_EDITS, "reset"):
            try:
                # A reset goes into the history too, so that a slip can be undone.
                start = self._history[0]
                edited = start if action == "reset" else getattr(before, action)(**arguments)
                self._history += [] if edited is before else [edited]
            except InputError as error:
                self.problem = str(error)
        if self.current is not before:
            self._draw()

    def __repr__(self) -> str:
        return f"<What-if widget on {self.current!r}>"

    def _ipython_display_(self) -> None:
        view, metadata = self._repr_mimebundle_()  # type: ignore[misc]
        display({**view, "text/plain": ""}, metadata=metadata, raw=True)
        self.page = ""
        self._copy = self._copy or DisplayHandle()
        self._copy.display(self._plain(), raw=True)

    def _answer(self, _: Any, request: dict[str, Any], buffers: Any) -> None:
        """Every request gets a reply, so that the page can tell a busy kernel from a refusal."""
        reply = "the edit failed; Jupyter’s log has the error"
        try:
            # An edit is taken back by its place in a list that may have changed since the click.
            if request.pop("edits", None) in (None, list(self.current.edits)):
                self.handle(**request)
            reply = self.problem
        finally:
            self.send({"problem": reply})

    def _draw(self) -> None:
        self.html = render(
            "widget.html",
            why=self.current,
            picture=Markup(body(self.current, editable=True)),
            undoable=len(self._history) > 1,
            name=self.model_id,
        )
        if self._copy:
            self._copy.update(self._plain(), raw=True)

    def _plain(self) -> dict[str, str]:
        why: Any = self.current
        code = f"\n\nThe edits as Python:\n{why.to_python()}" if why.edits else ""
        text = why.to_text() + code
        html = render(
            "kept.html", why=why, picture=Markup(body(why)), text=text, name=self.model_id
        )
        return {"text/html": html, "text/plain": text}
