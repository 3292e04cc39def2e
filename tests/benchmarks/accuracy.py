"""What the criteria find on simulated crosses: python -m benchmarks.accuracy [REPLICATES]"""

import sys

import numpy as np

import glmselect as gs
from benchmarks.selection import CROSS
from benchmarks.timing import in_r
from glmselect.simulate import F2, Backcross, slides
from glmselect.simulate.scoring import score

SIZES = (1.8, 2.0, 2.2, 3.6, 4.0, 4.4)
SCENARIOS = {
    "The slides', binary": slides(),
    "The slides', counts": slides("poisson"),
    "Genes between markers": Backcross(
        effects=dict(zip(["1@25", "2@47", "3@73", "1@25:2@47", "1@84:3@16", "2@5:3@73"], SIZES))
    ),
    "Five chromosomes, 10% missing": Backcross(
        chromosomes=[80] * 5,
        missing=0.1,
        effects=dict(zip(["1@40", "2@10", "4@70", "1@40:3@30", "2@60:5@20", "4@20:5@70"], SIZES)),
    ),
    "F2, continuous": F2(family="gaussian", effects={"1@33": 0.5, "2@70": 0.4, "1@85:3@42": 0.7}),
}
METHODS = {
    "`lrt`, `forward`": {
        "statistics": ["lrt"],
        "penalties": ["mbic"],
        "searches": ["forward(overshoot=2)"],
    },
    "Default terms": {},
    "Default loci": {"report": "loci"},
}
THOROUGH = {
    "report": "loci",
    "penalties": ["mbic(mains=4, pairs=4)"],
    "searches": ["deep(restarts=True)"],
}
RQTL = """
    g <- array(get("g"), c({count}, 200, 33)); y <- matrix(get("y"), {count}); set.seed(1)
    shuffled <- scantwo(as_cross(g[1, , ], y[1, ]), model = "binary", method = "hk",
                        n.perm = 200, verbose = FALSE)
    penalties <- calc.penalties(shuffled)
    put(models = parallel::mclapply(1:{count}, function(r) {{
        q <- suppressWarnings(search(as_cross(g[r, , ], y[r, ]), penalties, scan.pairs = TRUE))
        list(chr = I(q$chr), pos = I(q$pos), formula = I(attr(q, "formula")))
    }}))
"""


def line(scenario, method, power, fdr, mr, error):
    print(
        f"| {scenario} | {method} | {power:.2f} | {fdr:.3f} | {mr:.2f} ({error:.2f}) |", flush=True
    )


def beside_rqtl(count):
    """R/qtl gives each locus of a pair a main effect too. It is scored both ways."""
    samples = [slides().draw(seed).data for seed in range(count)]
    truth = [tuple(gene.place for gene in genes) for genes in slides().truth]
    inputs = {"g": [data.panel.calls.T for data in samples], "y": [data["y"] for data in samples]}
    scores = []
    for model in in_r(CROSS + RQTL.format(count=count), **inputs).get("models", ()):
        places = {f"Q{n}": place for n, place in enumerate(zip(model["chr"], model["pos"]), 1)}
        terms = (
            [t.strip().split(":") for t in model["formula"][0].partition("~")[2].split("+")]
            if places
            else []
        )
        paired = {name for term in terms if len(term) == 2 for name in term}
        findings = [tuple(places[name] for name in term) for term in terms]
        excused = [
            len(t) == 1 and t[0] in paired and score([f], truth, 10).false_positives
            for t, f in zip(terms, findings)
        ]
        lenient = [finding for finding, free in zip(findings, excused) if not free]
        scores.append([score(each, truth, 10) for each in (findings, lenient)])
    for how, some in zip(("every term", "main effects of pairs excused"), zip(*scores)):
        power, fdr, mr = np.array([(each.power, each.fdr, each.mr) for each in some]).T
        name = f"R/qtl, {count} replicates, {how}"
        line(
            "The slides', binary", name, power.mean(), fdr.mean(), mr.mean(), mr.std() / count**0.5
        )


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| Scenario | Method | Power | FDR | MR |\n|---|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        more = {"Thorough loci": THOROUGH} if name == "The slides', binary" else {}
        if name == "The slides', counts":
            more = {"`score` loci": {"report": "loci", "statistics": ["score"]}}
        for method, options in (METHODS | more).items():
            replicates = count if name.startswith("The slides") else count // 2
            table = gs.study(scenario, replicates=replicates, new_individuals=10, **options).table
            line(name, method, *table["power", "fdr", "mr", "mr_se"].row(0))
    beside_rqtl(max(count // 25, 2))
