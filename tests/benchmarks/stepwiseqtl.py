"""Errors beside R/qtl's `stepwiseqtl`: python -m benchmarks.stepwiseqtl [REPLICATES [WORD]]

R/qtl gives each locus of a pair a main effect too, so it is scored with and without those. It
searches the markers alone, as one search on a 5 cM grid takes over a minute.
"""

import sys

import numpy as np

import traits
from benchmarks.accuracy import replicate
from benchmarks.timing import in_r
from glmselect.simulate.scoring import score

SCRIPT = """
    library(qtl); set.seed(1)
    g <- array(get("g"), c({count}, {n}, 11 * {chromosomes})); y <- matrix(get("y"), {count})
    map <- sim.map(rep(100, {chromosomes}), 11, eq.spacing = TRUE, include.x = FALSE)
    as_cross <- function(r) {{
        cross <- sim.cross(map, n.ind = {n}, type = "bc")
        for (c in seq_along(map)) cross$geno[[c]]$data[] <- g[r, , 11 * (c - 1) + 1:11]
        cross$pheno[, 1] <- y[r, ]
        calc.genoprob(cross)
    }}
    shuffled <- scantwo(as_cross(1), model = "{model}", method = "hk", n.perm = 200,
                        verbose = FALSE)
    put(models = lapply(1:{count}, function(r) {{
        q <- try(suppressWarnings(stepwiseqtl(as_cross(r), model = "{model}", method = "hk",
            max.qtl = 10, penalties = calc.penalties(shuffled), scan.pairs = TRUE,
            verbose = FALSE)))
        if (inherits(q, "try-error")) return(list(failed = TRUE))
        if (!length(q)) return(list(chr = list(), pos = list()))
        list(chr = I(q$chr), pos = I(q$pos), formula = I(attr(q, "formula")))
    }}))
"""


def models_of(samples):
    """R/qtl has no model of counts, so their square roots are taken as normal."""
    y = np.array([data["y"] for data in samples], float)
    is_whole, is_binary = (y % 1 == 0).all(), np.isin(y, (0, 1)).all()
    script = SCRIPT.format(
        count=len(y),
        n=y.shape[1],
        chromosomes=len(samples[0].map.groups),
        model="binary" if is_binary else "normal",
    )
    calls = [data.panel.calls.T for data in samples]
    return in_r(script, g=calls, y=np.sqrt(y) if is_whole else y)["models"]


def errors(model, truth):
    """With every term counted, and with the main effects that pairs bring excused."""
    places = {f"Q{n}": place for n, place in enumerate(zip(model["chr"], model["pos"]), 1)}
    formula = model["formula"][0].partition("~")[2] if places else ""
    terms = [term.strip().split(":") for term in formula.split("+") if term]
    paired = {name for term in terms if len(term) == 2 for name in term}
    findings = [tuple(places[name] for name in term) for term in terms]
    lenient = [
        finding
        for term, finding in zip(terms, findings)
        if len(term) == 2 or term[0] not in paired or any(score([finding], truth, 10).found)
    ]
    return [score(each, truth, 10).mr for each in (findings, lenient)]


if __name__ == "__main__":
    count, word = int(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else ""
    print("| Design | Replicates | `select` | R/qtl, every term | Main effects of pairs excused |")
    print("|---" * 5 + "|")
    for name in [name for name in list(traits.DESIGNS)[:5] if word in name]:
        samples, truths = zip(*(traits.draw(name, seed) for seed in range(count)))
        # A replicate on which R/qtl stops with an error counts for neither.
        models = {seed: m for seed, m in enumerate(models_of(samples)) if "failed" not in m}
        both = np.array([errors(model, truths[seed]) for seed, model in models.items()])
        ours = np.array([replicate(name, seed)[0][2] for seed in models])
        cells = (f"{x.mean():.2f} ({x.std() / len(x) ** 0.5:.2f})" for x in (ours, *both.T))
        print(f"| {name} | {len(models)} | {' | '.join(cells)} |", flush=True)
