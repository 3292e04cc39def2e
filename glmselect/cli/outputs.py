"""Where a verb's result goes: the terminal, and any files that were asked for."""

import os
from pathlib import Path
from typing import Any, get_type_hints

from glmselect.errors import InputError, unknown

FILES = ("save", "output", "plot")
PICTURES = (".png", ".pdf", ".svg")


def add_options(parser: Any) -> None:
    group = parser.add_argument_group("results")
    group.add_argument("--save", metavar="FILE", help="the whole result, as JSON")
    group.add_argument("--output", metavar="FILE", help="its table, as .csv, .tsv or .parquet")
    group.add_argument("--output-format", choices=["gwas-ssf"], help="for a scan of SNPs")
    group.add_argument("--plot", metavar="FILE", help=f"its plot, as {', '.join(PICTURES)}")
    group.add_argument("--kind", help="which plot, if not the usual one")


def take(options: dict[str, Any], *inputs: str, verb: Any = None) -> dict[str, str]:
    """Take these options out, and refuse now what would fail, or do harm, after the work."""
    if options.get("format") == "gwas-ssf":  # the library's word for it, and no reader's name
        options["output_format"] = options.pop("format")
    files = {key: options.pop(key) for key in (*FILES, "kind", "output_format") if key in options}
    if "output_format" in files and "output" not in files:
        raise InputError("Name the file for GWAS-SSF, with --output.")
    refuse_overwriting(files, *inputs, *options.get("traits", ()), *options.get("file", ()))
    for key in files.keys() & FILES:
        path = Path(files[key]).expanduser().resolve()
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"Cannot write {files[key]}: name a file in a writable folder.")
        if key == "plot" and path.suffix.lower() not in PICTURES:
            raise InputError(f"A plot's file must end in one of {', '.join(PICTURES)}.")
        if key == "output":
            from glmselect.storage.tables import check_suffix

            check_suffix(path, files.get("output_format"))
    if "kind" in files:
        _check_kind(files, verb)
    return files


def refuse_overwriting(files: dict[str, str], *sources: str | Path | None) -> None:
    used = [Path(source).expanduser().resolve() for source in sources if source]
    for key in (key for key in FILES if key in files):
        path = Path(files[key]).expanduser().resolve()
        # Where letter case does not count, two names may be one file.
        if path in used or (path.exists() and any(p.exists() and p.samefile(path) for p in used)):
            raise InputError(f"--{key} would overwrite {files[key]}, which is in use. Rename it.")
        used.append(path)


def _check_kind(files: dict[str, str], verb: Any) -> None:
    from glmselect.plots import KINDS

    if "plot" not in files:
        raise InputError("--kind says which plot to draw. Name its file too, with --plot.")
    results = [get_type_hints(verb)["return"]] if verb else list(KINDS)
    kinds = dict.fromkeys(kind for result in results for kind in KINDS[result])
    if files["kind"] not in kinds:
        raise unknown("kind of plot", files["kind"], kinds)


def deliver(result: Any, files: dict[str, str]) -> None:
    try:
        print(result, flush=True)
    finally:  # a closed pipe must not cost the files
        if "save" in files:
            result.save(files["save"])
        if "output" in files:
            result.export(files["output"], files.get("output_format"))
        if "plot" in files:
            result.plot(files.get("kind"), path=files["plot"])
