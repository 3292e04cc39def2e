"""The progress of passes over pairs, kept in a file so that an interruption loses little."""

import json
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Any, Self

import numpy as np

from glmselect.candidates.scores import NO_LEADERS, Leaders
from glmselect.data.writing import replacing
from glmselect.errors import InputError

FORMAT = "glmselect checkpoint 1"
SECONDS_BETWEEN = 20


class Checkpoint:
    """One pass in a file that may hold several. `state` is its finished tasks, and their best."""

    def __init__(self, path: str | PathLike[str] | None, key: str) -> None:
        self._path, self._key, self._written = path, key, monotonic()
        self._document: dict[str, Any] = {"format": FORMAT}
        self.state = 0, NO_LEADERS
        if path is None or not Path(path).expanduser().exists():
            return
        try:
            self._document = json.loads(Path(path).expanduser().read_bytes())
            if self._document["format"] != FORMAT:
                raise ValueError
            if key in self._document:
                done, terms, gains, threshold = self._document[key]
                self.state = (
                    int(done),
                    Leaders(np.array(terms, np.int64), np.array(gains), threshold),
                )
        except (OSError, ValueError, TypeError, KeyError):
            raise InputError(
                f"{path} exists, and is not a checkpoint. Name another file."
            ) from None

    def advance(self, leaders: Leaders) -> None:
        self.state = self.state[0] + 1, leaders
        if monotonic() - self._written > SECONDS_BETWEEN:
            self._write()

    def _write(self) -> None:
        if self._path is not None:
            done, (terms, gains, threshold) = self.state
            self._document[self._key] = done, terms.tolist(), gains.tolist(), threshold
            with replacing(self._path) as stream:
                stream.write(json.dumps(self._document).encode())
        self._written = monotonic()

    def __enter__(self) -> Self:
        self._write()  # a file that cannot be written should say so before the work
        return self

    def __exit__(self, *_: object) -> None:
        self._write()
