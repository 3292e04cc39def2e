"""The `glmselect` command."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence

import glmselect
from glmselect.cli import analyses, listings, predictions, studies
from glmselect.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("glmselect", description=glmselect.__doc__)
    parser.add_argument("--version", action="version", version=glmselect.__version__)
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    for module in (analyses, predictions, studies, listings):
        module.add_verbs(verbs)
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it lacks most letters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    options = vars(parser.parse_args(arguments))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
            options.pop("run")(**options)
            sys.stdout.flush()
    except InputError as error:
        print("error:", *str(error).splitlines(), file=sys.stderr)
        return 2
    except BrokenPipeError:  # as when piped into `head`
        _close_output()
    except OSError as error:
        print(f"error: Cannot write the output: {error.strerror or error}.", file=sys.stderr)
        _close_output()
        return 2
    except MemoryError:
        print("error: There is not enough memory. Use fewer rows or candidates.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _close_output() -> None:
    """What is still buffered would fail again as Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
