"""What a reader of one model's estimates should be told."""

from glmselect.errors import counted, listing
from glmselect.models.estimation import Estimation, aliased_notes
from glmselect.models.hypotheses import Scale
from glmselect.models.influence import leverage_notes, wild_notes

AFTER_SELECTION = (
    "These terms were chosen on the same data, so their effects tend to be too large and their "
    "intervals too narrow. P-values would be too small, and are not given."
)
NOT_CONVERGED = (
    "The fit did not converge. These are its last estimates, and no errors or tests are given. "
    "Check the family, its link, and the scale of any offset."
)
MARGINAL = (
    "The estimates are effects on the population's mean. The variances are those of the working "
    "residuals, so only their shares can be compared with another model's."
)
CONDITIONAL = "The estimates are effects within a group, and predictions are for a typical group."


def remarks_on(estimation: Estimation, names: list[str], scale: Scale) -> list[str]:
    family, remarks = estimation.family, []
    if not estimation.state.converged:
        remarks.append(NOT_CONVERGED)
    is_marginal = estimation.mixed and estimation.mixed.is_marginal
    if estimation.mixed and not family.quadratic:
        remarks.append(MARGINAL if is_marginal else CONDITIONAL)
    if scale.df is not None and not (family.has_scale or is_marginal):
        remarks.append(
            f"The variance is {scale.dispersion:.3g} times what the {family.name} family "
            "implies. Errors and intervals allow for that; dispersion=1 in `fit` would not."
        )
    elif scale.df is None and (ratio := estimation.unmodelled_dispersion):
        remarks.append(
            f"The variance is {ratio:.3g} times what the {family.name} family implies, so these "
            "errors are too small. Choose a family that allows for it, or pass "
            "dispersion='estimate' to `fit`."
        )
    if separated := [names[at] for at in estimation.separated.nonzero()[0]]:
        causes = [name for name in separated if name != "Intercept"] or separated
        remark = f"Separation: some rows are predicted perfectly by {listing(causes)}, so maximum "
        remark += "likelihood is infinite."
        if family.redescending:
            remark += " Only the signs of those estimates mean anything."
        elif estimation.state.converged:
            intervals = ", with profile intervals" if estimation.maximised else ""
            remark += f" These are Firth's estimates{intervals}."
        remarks.append(remark)
    if estimation.on_boundary:
        remarks.append(
            f"The fit is on the boundary: in {counted(estimation.on_boundary, 'row')} the mean is "
            "as far as the link can take it. These are the maximum-likelihood estimates, but "
            "their errors and intervals are only rough."
        )
    own = zip(estimation.parameters.items(), estimation.own.declared, estimation.own.on_boundary)
    for (name, value), declared, at_limit in own:
        if at_limit and not declared.may_rest:
            remarks.append(
                f"The parameter {name} is on its boundary ({value:.3g}), so it has no error, and "
                "a simpler family fits as well."
            )
    remarks += wild_notes(estimation.outcome, family, estimation.state.eta)
    remarks += leverage_notes(estimation, names)
    return [*remarks, *aliased_notes(names, estimation.kept)]
