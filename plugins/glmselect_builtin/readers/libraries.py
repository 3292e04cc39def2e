"""Calling the libraries that decode variant files, so that none of their failures is silent."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import RLock
from typing import Any

from glmselect.plugin import DataFile, InputError

#: How htslib and bgen begin a message, and those of their messages that mean lost data.
MESSAGE, FAILURE = re.compile(r"\[[EW]::\w+\] "), re.compile(r"\[E::|malformed")
_LISTENING = RLock()


def library(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"Reading this file needs {name}. Install it with: pip install 'glmselect[{extra}]'"
        ) from None


@contextmanager
def decoding(file: DataFile) -> Iterator[str]:
    """The file's path for a library, whose errors then name the file."""
    causes: list[str] = []
    with file.on_disk() as path, _listening(causes):
        try:
            yield str(path)
        except InputError:
            raise
        except Exception as error:  # these libraries raise plain Exception, among others
            cause = error.args[0] if error.args else repr(error)
            causes.append(
                cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
            )
    if causes:
        cause = " ".join(MESSAGE.sub("", causes[-1]).split()).rstrip(".")
        raise InputError(f"{file.name} is truncated or damaged ({cause}).")


@contextmanager
def _listening(failures: list[str]) -> Iterator[None]:
    """Some damage is only told on the standard error, and a query then just ends early."""
    with _LISTENING, tempfile.TemporaryFile() as heard:
        original = os.dup(2)
        os.dup2(heard.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
            heard.seek(0)
            lines = heard.read().decode(errors="replace").splitlines(keepends=True)
            failures += [line for line in lines if FAILURE.search(line)][:1]
            if not failures:  # the rest is another thread's
                os.write(2, "".join(line for line in lines if not MESSAGE.match(line)).encode())


def fresh_index(path: str, *suffixes: str) -> Path | None:
    """An index that is older than its file may be another file's, so it is not used."""
    indexes = (Path(path + suffix) for suffix in suffixes)
    found = [index for index in indexes if index.exists()]
    is_fresh = all(index.stat().st_mtime >= Path(path).stat().st_mtime for index in found)
    return found[0] if found and is_fresh else None
