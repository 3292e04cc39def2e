"""Where the tests' data lives."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
#: Real data with published answers. Its licences keep it out of the repository.
SHARED = ROOT.parent / "shared" / "data"
EXAMPLE = ROOT / "glmselect" / "examples" / "backcross.csv"


def shared(name):
    path = SHARED / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{path} is absent")
    return path
