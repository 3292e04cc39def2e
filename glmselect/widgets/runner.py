"""Runs work off the main thread, newest first, with progress, Cancel and errors on show."""

import threading
from collections.abc import Callable
from html import escape
from time import monotonic
from typing import Any

import ipywidgets as w

from glmselect.errors import InputError

Report = Callable[[str, int, int | None], None]
#: It works, and returns what to do with its answer if that is still wanted.
Work = Callable[[Report], Callable[[], None]]
QUIET_SECONDS = 0.3


class Superseded(BaseException):
    """Not an Exception, so that a plugin's own error handling does not swallow it."""


class Runner:
    def __init__(self, on_failure: Callable[[], None], on_retry: Callable[[], None]) -> None:
        self._on_failure, self._lock, self._idle = on_failure, threading.RLock(), threading.Event()
        self._latest, self._pending = 0, list[Work]()
        self._thread: threading.Thread | None = None
        self._idle.set()
        self._bar, self._message = w.FloatProgress(max=1, layout={"width": "120px"}), w.HTML()
        self._cancel, self._retry = (
            w.Button(description="Cancel"),
            w.Button(description="Run again"),
        )
        self._cancel.on_click(lambda _: self.stop("Cancelled."))
        self._retry.on_click(lambda _: on_retry())
        parts = [self._bar, self._cancel, self._retry, self._message]
        self.widget = w.HBox(parts, layout={"min_height": "32px", "flex_flow": "row wrap"})
        self._show("")

    def submit(self, work: Work) -> None:
        with self._lock:
            self._latest, self._pending = self._latest + 1, [work]
            self._idle.clear()
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, daemon=True)
                self._thread.start()

    def stop(self, message: str, error: bool = False) -> None:
        """Abandon the work at once. It ends by itself when it next reports."""
        with self._lock:
            self._latest, self._pending = self._latest + 1, []
            self._on_failure()
            self._show(message, error=error, retry=not error)
            self._idle.set()

    @property
    def is_working_here(self) -> bool:
        return threading.current_thread() is self._thread

    def wait(self) -> None:
        if not self.is_working_here:
            self._idle.wait()

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._pending:
                    self._thread = None
                    return
                work, ticket = self._pending.pop(), self._latest
            self._run(work, ticket)

    def _run(self, work: Work, ticket: int) -> None:
        started = monotonic()
        shown = started + QUIET_SECONDS

        def busy(stage: str, share: float = 0.0) -> None:
            with self._lock:
                if ticket == self._latest and not self._idle.is_set():
                    self._bar.value = share
                    self._show(f"{stage}\u2026", busy=True)

        def report(stage: str, done: int, total: int | None) -> None:
            nonlocal shown
            if ticket != self._latest:
                raise Superseded
            if monotonic() > shown:
                shown = monotonic() + 0.1
                busy(stage, done / total if total else 0.0)

        timer = threading.Timer(QUIET_SECONDS, busy, ["Working"])
        timer.start()
        try:
            publish = work(report)
            with self._lock:
                # During a drag each quick run is overtaken, but is still the newest to have ended.
                if ticket == self._latest or (
                    self._pending and monotonic() < started + QUIET_SECONDS
                ):
                    publish()
                    self._show("")
                if ticket == self._latest:
                    self._idle.set()
        except Superseded:
            pass
        except BaseException as error:  # a panic or a plugin's exit must not end this thread
            with self._lock:
                if ticket == self._latest:
                    self.stop(explain(error), error=True)
        finally:
            timer.cancel()

    def _show(
        self, message: str, busy: bool = False, error: bool = False, retry: bool = False
    ) -> None:
        shown: dict[Any, bool] = {self._bar: busy, self._cancel: busy, self._retry: retry}
        for widget, visible in shown.items():
            widget.layout.display = None if visible else "none"
        self._message.value = alert(message) if error else escape(message)


def explain(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def alert(message: str) -> str:
    style = "color:var(--jp-error-color1,#d32f2f);line-height:1.4;padding:6px 0"
    return f"<div role='alert' style='{style}'>{escape(message)}</div>"
