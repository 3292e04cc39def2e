"""The `glmselect` command."""

import argparse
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
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoryError:
        print("error: There is not enough memory. Use fewer rows or candidates.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
