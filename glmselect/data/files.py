"""A file on its way to becoming a Dataset. Readers share it, so that it is parsed only once."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path

from glmselect.data.grid import HEAD, Grid, lay_out
from glmselect.errors import InputError

MAX_BYTES = 2 << 30  # of text, after unpacking
MAX_CELLS = 100_000_000
SEPARATORS = "\t;,| "  # a later one may well occur inside the cells of an earlier one


class DataFile:
    """A file on disk, or one whose `content` has already been taken from an archive."""

    def __init__(self, path: str | PathLike[str], content: bytes | None = None) -> None:
        self.path = Path(path).expanduser()
        self.name = self.path.name
        self.suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        self._content = content

    @property
    def content(self) -> bytes:
        """The file's bytes, unpacked if it is gzipped."""
        if self._content is None:
            opener = gzip.open if self.path.suffix.lower() == ".gz" else open
            try:
                with opener(self.path, "rb") as stream:
                    self._content = read_limited(stream, self.name)
            except (OSError, EOFError, zlib.error) as error:
                cause = getattr(error, "strerror", None) or error
                raise InputError(f"Cannot read {self.path}: {cause}.") from None
        return self._content

    @cached_property
    def text(self) -> str:
        from charset_normalizer import from_bytes

        encodings = ["utf_8", "utf_16", "cp1252"]
        match = from_bytes(self.content, cp_isolation=encodings, threshold=1.0).best()
        text = str(match)
        if match is None or "\0" in text:
            raise InputError(f"{self.name} is not a text file. Save it as CSV, in UTF-8.")
        return text

    @cached_property
    def grid(self) -> Grid:
        """The file's cells."""
        separator = _separator(self.text)
        try:
            return lay_out(self.name, _rows(self.text, separator), MAX_CELLS, separator == ",")
        except csv.Error as error:
            raise InputError(f"{self.name} has a stray quotation mark ({error}).") from None


def read_limited(stream: io.BufferedIOBase, name: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(1 << 26):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_BYTES:
            raise InputError(f"{name} holds more than {MAX_BYTES >> 30} GiB, which is the limit.")
    return b"".join(chunks)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, cells


def _separator(text: str) -> str:
    """The first separator that splits most of the first lines alike."""
    head = "".join(islice(filter(str.strip, io.StringIO(text[: 1 << 24], newline=None)), HEAD))
    for separator in SEPARATORS:
        try:
            widths = [len(cells) for _, cells in _rows(head, separator)] or [0]
        except csv.Error:
            continue
        if sum(width > 1 for width in widths) > 0.6 * len(widths) or min(widths[-3:]) > 1:
            return separator
    return ","
