"""The study in Małgorzata Żak-Szatkowska's slides, "Model selection criteria for logistic and
log-linear regression" (Wrocław University of Technology, 2008).
"""

from typing import Any

from glmselect.errors import unknown
from glmselect.simulate.crosses import Backcross
from glmselect.simulate.study import Study, study

# The figure that gave the genes' positions is lost. These are a reconstruction.
TERMS = ("1@20", "2@20", "3@20", "1@20:2@20", "1@80:3@20", "2@80:3@80")
SIZES = {"bernoulli": (1.8, 2.0, 2.2, 3.6, 4.0, 4.4), "poisson": (0.6, 0.5, 0.4, 1.2, 1.0, 0.8)}


def slides(family: str = "bernoulli", n: int = 200) -> Backcross:
    """The slides' backcross: three chromosomes of 100 cM, three main effects and three pairs."""
    if family not in SIZES:
        raise unknown("family in the slides", family, SIZES)
    return Backcross(n=n, family=family, effects=dict(zip(TERMS, SIZES[family])))


def slides_study(family: str, **options: Any) -> Study:
    """One of the slides' two tables: three statistics by two penalties, with forward search."""
    settings: dict[str, Any] = {
        "statistics": ["score", "llr", "lrt"],
        "penalties": ["bic", "mbic"],
        "searches": ["forward(overshoot=2)"],
        "max_terms": 30,
    }
    return study(slides(family), **settings | options)
