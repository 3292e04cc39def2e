"""A file on its way to becoming a Dataset. Readers share it, so that it is parsed only once."""

import gzip
import io
import posixpath
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, Any, cast

from glmselect.data.text.grid import Grid
from glmselect.data.text.layout import from_lines
from glmselect.data.text.workbook import WORKBOOKS, from_workbook
from glmselect.errors import InputError, listing

MAX_BYTES = 2 << 30  # of a file that is read whole or as text, after unpacking
MAX_LINE = 1 << 26
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
SAMPLE = 1 << 22  # bytes from which the encoding is judged
BEYOND_ASCII = bytes(range(128, 256))
#: What the standard library raises for a missing, damaged or encrypted file.
UNREADABLE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, KeyError, ValueError)


class DataFile:
    """A file on disk or in a zip archive, or one whose `content` is already at hand."""

    def __init__(
        self,
        path: str | PathLike[str],
        content: bytes | None = None,
        archive: "DataFile | None" = None,
    ) -> None:
        self.path, self.archive = Path(path) if archive else Path(path).expanduser(), archive
        self.name = self.path.name
        self.suffix = Path(self.name.lower().removesuffix(".gz").removesuffix(".bgz")).suffix
        self._content = content
        #: The files of traits that the user named beside this one, and their column of IDs.
        self.traits: tuple[DataFile, ...] = ()
        self.id: str | None = None
        #: The further files of a study that is split, as by chromosome.
        self.parts: tuple[DataFile, ...] = ()
        #: How to cut the file into cells, if that is known. Set these before using `grid`.
        self.sheet: str | None = None
        self.separator: str | None = None
        self.comment: str | None = None
        #: This file and those that were sought beside it, on disk.
        self.sources: list[Path] = archive.sources if archive else [self.path]

    def beside(self, name: str) -> "DataFile":
        """Another file in the same folder or archive."""
        if self.archive is None:
            self.sources.append(self.path.parent / name)
            return DataFile(self.path.parent / name)
        member = posixpath.normpath((self.path.parent / name).as_posix())
        return DataFile(member, archive=self.archive)

    def companion(self, *suffixes: str) -> "DataFile":
        """The file of the same name with the first of these suffixes that exists, or the first."""
        if self.suffix in suffixes:
            return self
        stem = self.name[: self.name.lower().rindex(self.suffix)] if self.suffix else self.name
        files = [self.beside(stem + suffix) for suffix in suffixes]
        return next((file for file in files if file.path.exists()), files[0])

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A path to the file as it is stored, for a library that needs one."""
        if self._content is None and self.archive is None:
            with self.open():  # which says why, if it cannot be read
                pass
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, self.name)
            path.write_bytes(self.content if self._content is None else self._content)
            yield path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, unpacked if it is gzipped."""
        try:
            stream: Any
            if self._content is not None:
                stream = io.BytesIO(self._content)
            elif self.archive is not None:
                stream = self.archive.zip.open(self.path.as_posix())
            else:
                stream = self.path.open("rb")
            with stream:
                zipped = self.path.suffix.lower() in (".gz", ".bgz")
                yield cast(Any, gzip.GzipFile(fileobj=stream) if zipped else stream)
        except InputError:
            raise
        except UnicodeError:
            raise self._not_text() from None
        except UNREADABLE as error:
            cause = str(getattr(error, "strerror", None) or error).strip('"')
            raise InputError(f"Cannot read {self.path}: {cause}.") from None

    @cached_property
    def content(self) -> bytes:
        content = io.BytesIO()
        with self.open() as stream:
            while chunk := stream.read(1 << 24):
                content.write(chunk)
                self._check_size(content.tell())
        return content.getvalue()

    def _check_size(self, size: int) -> None:
        if size > MAX_BYTES:
            raise InputError(f"{self.name} holds more than the limit of {MAX_BYTES >> 30} GiB.")

    def _not_text(self) -> InputError:
        return InputError(f"{self.name} is not a text file. Save it as CSV, in UTF-8.")

    @cached_property
    def zip(self) -> zipfile.ZipFile:
        try:
            archive = zipfile.ZipFile(io.BytesIO(self.content))
        except InputError:
            raise
        except UNREADABLE as error:
            raise InputError(f"{self.name} is damaged, or is not a zip archive: {error}.") from None
        self._check_size(sum(member.file_size for member in archive.infolist()))
        return archive

    def unzipped(self, *preferred: str) -> "DataFile":
        """The archive's only file, or its only file with one of these suffixes."""
        names = [name for name in self.zip.namelist() if not name.endswith("/")]
        files = [DataFile(n, archive=self) for n in names if not Path(n).name.startswith(".")]
        chosen = [file for file in files if file.suffix in preferred] or files
        if len(chosen) != 1:
            held = listing(file.name for file in chosen) or "nothing"
            raise InputError(f"{self.name} holds {held}. Unpack it, and name the file to read.")
        return chosen[0]

    @cached_property
    def _encoding(self) -> str:
        """Judged from the first part of the file that is more than plain ASCII."""
        from charset_normalizer import from_bytes

        with self.open() as stream:
            while (sample := stream.read(SAMPLE)).isascii() and sample and b"\0" not in sample:
                if stream.tell() > MAX_BYTES:
                    break
        if len(sample) == SAMPLE:  # it must not end inside a character
            sample = sample[: len(sample.rstrip(BEYOND_ASCII)) // 2 * 2]
        matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=1)
        texts = [match.encoding for match in matches if "\0" not in str(match)]
        if not texts:
            raise self._not_text()
        return "utf_8" if "utf_8" in texts else texts[0]

    def lines(self) -> Iterator[str]:
        """The text, a line at a time."""
        with self.open() as stream:
            text, size = io.TextIOWrapper(stream, self._encoding), 0
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise InputError(
                        f"{self.name} has a line over the limit of {MAX_LINE >> 20} MiB."
                    )
                self._check_size(size := size + len(line))
                yield line.removeprefix("\ufeff")

    @property
    def text(self) -> str:
        return "".join(self.lines())

    @property
    def grid(self) -> Grid:
        """The cells of a text file or a workbook."""
        if isinstance(self._grid, InputError):
            raise self._grid
        return self._grid

    @cached_property
    def _grid(self) -> Grid | InputError:
        try:
            if self.suffix not in WORKBOOKS:
                return from_lines(self.name, self.lines(), self.separator, self.comment)
            if self.content.startswith(b"PK"):
                self.zip  # noqa: B018 (it refuses one that unpacks to too much)
            return from_workbook(self.name, self.content, self.sheet)
        except InputError as error:  # kept, so that a long file is not read again by each reader
            return error
