"""Where a front-end's data comes from: its caller, an upload or an example."""

import keyword
import tempfile
from collections.abc import Callable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import ipywidgets as w

from glmselect.data.dataset import Dataset
from glmselect.host.loading import EXAMPLE, LEADING_SUFFIXES, as_given
from glmselect.widgets.calls import Call, Named, is_literal
from glmselect.widgets.forms import control

READING = {
    "cross": "bc, f2, riself, risib or dh",
    "missing": "further codes, such as -99",
    "decimal": ". or ,",
    "sheet": "of a workbook",
    "id": "the column of IDs",
}


class Source:
    """`wanted` is the data or the call that reads it."""

    def __init__(self, data: Any, response: Any, names: Mapping[str, Any]) -> None:
        self._names = {
            id(value): name
            for name, value in names.items()
            if name.isidentifier() and not name.startswith("_") and not keyword.iskeyword(name)
        }
        plain = response is None or isinstance(response, str)
        self.response = response if plain else Named(response, self._names.get(id(response), "y"))
        self.wanted: Call | Named | None = None
        if isinstance(data, str | PathLike):
            self.wanted = Call("read", (fspath(data),))
        elif isinstance(data, Dataset) and data.origin:
            self.wanted = Named(data, repr(Call("read", data.origin[:1], data.origin[1])))
        elif data is not None:
            self.wanted = self.literal(data, "data")
        self._read: tuple[Any, Dataset] | None = None
        self._uploaded: list[Path] = []

    def literal(self, value: Any, otherwise: str) -> Any:
        """The value itself if code can spell it, and otherwise the value under its name."""
        return (
            value
            if is_literal(value) and len(repr(value)) < 2000
            else Named(value, self._names.get(id(value), otherwise))
        )

    def dataset(self, wanted: Call | Named) -> Dataset:
        if self._read is None or self._read[0] is not wanted:
            self._read = wanted, wanted() if isinstance(wanted, Call) else as_given(wanted.value)
        return self._read[1]

    def controls(self, changed: Callable[[], None]) -> list[Any]:
        """The controls for bringing data, if the caller gave none."""
        if self.wanted is not None:
            return []
        upload = w.FileUpload(multiple=True, tooltip="One file, or genotypes with their companions")
        example = w.Button(description="Use an example")
        options = {
            k: control(w.Text, k, placeholder=v, continuous_update=False)
            for k, v in READING.items()
        }

        def read(_: Any = None) -> None:
            if self._uploaded:
                given = {
                    name: box.value.strip() for name, box in options.items() if box.value.strip()
                }
                self.wanted = _reading(self._uploaded, given)
                changed()

        def receive(_: Any) -> None:
            if upload.value:
                folder = Path(
                    tempfile.mkdtemp(prefix="glmselect-")
                )  # kept, as the code reads from it
                self._uploaded = [folder / Path(each.name).name for each in upload.value]
                for path, each in zip(self._uploaded, upload.value):
                    path.write_bytes(each.content)
                read()

        def use_example(_: Any) -> None:
            self._uploaded = [EXAMPLE]
            read()

        upload.observe(receive, "value")
        example.on_click(use_example)
        for box in options.values():
            box.observe(read, "value")
        return [
            w.HBox([upload, example]),
            w.Accordion([w.VBox(list(options.values()))], titles=["How to read it"]),
        ]


def _reading(paths: list[Path], options: dict[str, Any]) -> Call:
    """Of several files, the one that names the others or else the largest holds the genotypes."""
    main = max(
        paths, key=lambda path: (path.suffix.lower() in LEADING_SUFFIXES, path.stat().st_size)
    )
    companions = (".bim", ".fam", ".pvar", ".psam", ".sample", ".tbi", ".csi", ".bgi")
    traits = [str(path) for path in paths if path != main and path.suffix.lower() not in companions]
    names_its_own = main.suffix.lower() in set(LEADING_SUFFIXES) - {".bed", ".pgen"}
    return Call(
        "read", (str(main),), options | ({"traits": traits} if traits and not names_its_own else {})
    )
