import json
import os

import numpy as np
import pytest
from hypothesis import settings

from writers import write_plink

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.register_profile("thorough", max_examples=3000, deadline=None, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_configure(config):
    # Workers that each run BLAS on every core spend half their time waiting for each other.
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def control(tmp_path):
    """Inbred lines in two transposed genotype files, whose individuals are in different orders."""
    (tmp_path / "g1.csv").write_text(
        "# made by hand\nmarker,007,7,10E1,100\na,B,D,D,B\nb,B,D,?,D\n"
    )
    (tmp_path / "g2.csv").write_text("marker,100,7,007\nc,D,D,B\nlost,B,B,B\n")
    (tmp_path / "map.csv").write_text("marker,chr,pos\nb,1,10\na,1,0\nc,2,5\n")
    (tmp_path / "p.csv").write_text("line,y\n100,4\n10E1,3\n7,2\n007,1\n")
    entries = {"crosstype": "risib", "geno": ["g1.csv", "g2.csv"], "geno_transposed": True}
    entries |= {
        "pheno": "p.csv",
        "gmap": "map.csv",
        "genotypes": {"B": 1, "D": 2},
        "na.strings": ["?"],
    }
    (tmp_path / "c.json").write_text(json.dumps(entries, indent="\t"))
    return tmp_path / "c.json"


@pytest.fixture
def bed(tmp_path):
    counts = np.random.default_rng(0).choice(4, (30, 101), p=[0.4, 0.35, 0.2, 0.05])
    return write_plink(tmp_path / "a.b", [counts])
