"""Whether the noise needs more than its plain family, and the family that it then gets.

The robust families hold the plain ones as limits. Where the noise shows nothing more, the plain
family gives the same answer many times sooner.
"""

from functools import partial

import numpy as np

from glmselect.plugin import Floats, Models, Noise, whiten
from glmselect_builtin.families import Gaussian, Poisson
from glmselect_builtin.penalties import bonferroni
from glmselect_builtin.robust.counts import RobustPoisson
from glmselect_builtin.robust.pilot import Step, pilot
from glmselect_builtin.robust.plain import is_nearly_normal, is_normal, is_poisson
from glmselect_builtin.robust.ranks import normal_scores_of
from glmselect_builtin.robust.scaling import WILD_ROWS, of_measurements, rounded
from glmselect_builtin.robust.selective import is_selective
from glmselect_builtin.robust.shuffles import by_shuffling
from glmselect_builtin.robust.stress import fitted_on, has_few_wild_rows, is_safe
from glmselect_builtin.statistics import family_of

#: A term that moves fewer rows than this may only be hiding their noise.
FEW_ROWS = 10
#: Among many candidates, this is enough to hold all those that lead.
CHECKED_COLUMNS = 1000
#: How many terms are sought by ranks, where the pilot finds none.
MOST_MASKED = 3
#: Where a twentieth of the counts are this large, a density can stand for their chances. They stay
#: counts unless that gains more deviance than this.
LARGE_COUNT, FOR_COUNTING = 50.0, 12.0
#: Nor do they stay counts with a larger share of wild rows, which further terms would gain by.
MOST_WILD_COUNTS = 0.015


def noise_of(models: Models) -> Noise:
    data = models.regression
    family = family_of(data)
    if type(family) not in (Gaussian, Poisson):
        return Noise(family)
    is_plain = partial(
        is_normal if family.quadratic else is_poisson, observations=models.observations
    )
    eta, columns, plain = data.base_fit.eta, data.base[:0], True
    suspect = []  # the columns before each step that may hide noise
    for step in _beyond_chance(models):
        squares = np.square(step.fit.eta[0] - eta) * data.base_fit.weight
        if squares.sum() ** 2 < FEW_ROWS * (squares @ squares):
            plain = plain and is_plain(data, eta)
            suspect.append(columns)
        eta, columns = step.fit.eta[0], step.fit.columns[0]
    if plain and is_plain(data, eta):
        return Noise(family)
    # Under heavy tails, a marker that is typed in the two extremes could gain by sorting them.
    may_have_tails = not is_selective(data)
    designs = [whiten(np.vstack([data.base[1:], each])).columns for each in (columns, *suspect)]
    designs[0] = _with_masked_effects(models, designs[0])
    if not family.quadratic:
        return _of_counts(models, designs) if may_have_tails else Noise(family)
    noise = of_measurements(models, designs, may_have_tails).noise
    is_slight = plain and is_nearly_normal(data, eta, models.some_columns(CHECKED_COLUMNS))
    return noise._replace(is_slight=is_slight and noise.precisions is None)


def _beyond_chance(models: Models) -> list[Step]:
    """The pilot's steps. In few rows a chance match leaves outliers, and must not set the noise."""
    steps = list(pilot(models))
    shuffled = by_shuffling(models) if steps and models.regression.family.quadratic else None
    if shuffled is None:
        return steps
    best = shuffled(np.array([steps[0].gain * (1 - 2.5 / len(models.regression.y))])).item()
    return steps if best > bonferroni(0.05, models.count) else []


def _with_masked_effects(models: Models, design: Floats) -> Floats:
    """A wild row hides even strong effects from the pilot, but not from the response's ranks."""
    data = models.regression
    if len(design) > len(data.base) or data.offset.any():
        return design
    scores, n = normal_scores_of(data.y), len(data.y)
    for _ in range(MOST_MASKED):
        left = scores - design @ scores @ design / n
        wider = whiten(np.vstack([design[1:], models.most_correlated(left)[1]])).columns
        share = np.square(wider @ left).sum() / n / (left @ left + 1e-300)
        if -(n - len(wider)) * np.log1p(-min(share, 0.999)) < bonferroni(0.01, models.count):
            break
        design = wider
    return design


def _of_counts(models: Models, designs: list[Floats]) -> Noise:
    """Large counts may be better seen as measurements, and so may those that fall into clusters."""
    data = models.regression
    has_offset = data.offset.any()
    most = None if has_offset else float(data.y.max())
    robust = RobustPoisson(wild=rounded(WILD_ROWS / len(data.y)), most=most)
    is_usable = is_safe(robust, data, designs[0])
    if has_offset or (is_usable and np.quantile(data.y, 0.95) < LARGE_COUNT):
        return Noise(robust if is_usable else family_of(data))
    measured = of_measurements(models, designs, True)
    fitted = fitted_on(robust, data, designs[0])
    loglik = fitted.base_fit.loglik + robust.constant(data.y) @ data.weights
    is_usable = is_usable and has_few_wild_rows(fitted, MOST_WILD_COUNTS)
    is_count = is_usable and -2 * loglik < measured.deviance + FOR_COUNTING
    return Noise(robust) if is_count else measured.noise
