"""An R/qtl2 control file, and the files that it names."""

from typing import Any

from glmselect.plugin import DataFile, Grid, InputError

MAX_CONTROL = 1 << 20
FILES = ("geno", "founder_geno", "pheno", "phenocovar", "covar", "gmap", "pmap")


class Control:
    """The control file's entries, as text whatever YAML would make of 1, 007 or no."""

    def __init__(self, file: DataFile) -> None:
        import yaml

        self.file = file
        if len(file.content) > MAX_CONTROL:
            raise InputError(f"{file.name} is too large to be an R/qtl2 control file.")
        try:
            self._entries = yaml.load(file.text.replace("\t", " "), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{file.name} is not valid YAML or JSON: {error}") from None
        if not isinstance(self._entries, dict) or not {"crosstype", "geno"} <= self._entries.keys():
            raise InputError(f"{file.name} is no R/qtl2 control file: it lacks crosstype or geno.")
        for key in FILES:  # so that none of them is ever overwritten, though some are not read
            for name in self.texts(key):
                file.beside(name)

    def _wrong(self, key: str) -> InputError:
        return InputError(f"The entry {key} of {self.file.name} does not have R/qtl2's form.")

    def texts(self, key: str) -> list[str]:
        value = self._entries.get(key, [])
        listed = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) for each in listed):
            raise self._wrong(key)
        return listed

    def text(self, key: str) -> str:
        return next(iter(self.texts(key)), "")

    def mapping(self, key: str) -> dict[str, str]:
        value: Any = self._entries.get(key, {})
        value = {"file": value} if isinstance(value, str) else value
        if not isinstance(value, dict) or not all(isinstance(v, str) for v in value.values()):
            raise self._wrong(key)
        return value

    def grid(self, name: str, key: str) -> Grid:
        file = self.file.beside(name)
        file.comment = self.text("comment.char") or "#"
        file.separator = self.text("sep") if self.text("sep") in (";", "|", "\t") else None
        transposed = self.text(f"{key}_transposed").lower() in ("true", "yes")
        grid = file.grid.transposed() if transposed else file.grid
        if min(grid.height, grid.width) < 2:
            raise InputError(f"{file.name} needs a header, a column of IDs and some data.")
        return grid

    def grids(self, key: str) -> list[Grid]:
        return [self.grid(name, key) for name in self.texts(key)]
