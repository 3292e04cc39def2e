"""Reports on long work: a bar that appears only if the work drags on, or the user's function."""

import sys
from collections.abc import Callable
from time import monotonic
from typing import Any, Self

#: True shows a bar, False none, None a bar in terminals and notebooks only. A function is called
#: with (stage, done, total), and cancels the work by raising.
ProgressOption = bool | Callable[[str, int, int | None], None] | None

QUIET_SECONDS = 1.0


class Progress:
    """One job's progress. Call it with the stage, the work done and the total if it is known."""

    def __init__(self, option: ProgressOption = False) -> None:
        self._announces = option is not False
        if option is None:
            option = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._option = option
        self._started = monotonic()
        self._stage = ""
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int | None = None) -> None:
        if callable(self._option):
            self._option(stage, done, total)
        elif self._option and monotonic() - self._started > QUIET_SECONDS:
            self._draw(stage, done, total)

    def announce(self, message: str) -> None:
        """Say what is about to take long, unless the user asked for silence."""
        if callable(self._option):
            self._option(message, 0, None)
        elif self._announces:
            print(message, file=sys.stderr)

    def _draw(self, stage: str, done: int, total: int | None) -> None:
        if self._bar is None:
            from tqdm.auto import tqdm

            self._bar = tqdm(leave=False, unit="")
        if stage != self._stage:
            self._stage, self._bar.total = stage, total
            self._bar.set_description(stage, refresh=False)
            self._bar.reset(total)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        self._option = False  # results keep their job, and must not report from it later
