"""Credible sets beside SuSiE's: python -m benchmarks.credible_sets [TRAITS [KIND ...]]"""

import sys
from time import perf_counter

import numpy as np

import glmselect as gs
import regions
from benchmarks.timing import in_r, spell

SUSIE = """
    y <- matrix(get("y"), {count}); x <- matrix(get("x"), ncol(y))
    sets <- list()
    seconds <- system.time(for (r in 1:{count}) {{
        fit <- suppressMessages(suppressWarnings(susieR::susie(x, y[r, ], L = 10)))
        sets[[r]] <- unname(lapply(fit$sets$cs, I))
    }})[["elapsed"]]
    put(sets = sets, seconds = seconds / {count})
"""


def ours(samples):
    """Every reported set, those of all but certain signals, and the mean time."""
    gs.select(*samples[0][:2]).loci  # noqa: B018
    started = perf_counter()
    loci = [gs.select(data, y, n_jobs=1).loci for data, y, _ in samples]
    seconds = (perf_counter() - started) / len(samples)
    certain = [each.filter(each["probability"] >= 0.95) for each in loci]
    return *([each["members"].to_list() for each in some] for some in (loci, certain)), seconds


def susie(kind, samples):
    data, x, _ = regions.genotypes("mice" if kind == "relatives" else "region")
    found = in_r(SUSIE.format(count=len(samples)), x=x.T, y=[y for _, y, _ in samples])
    names = np.array(data.panel.names)
    return [[names[np.array(each) - 1] for each in sets] for sets in found["sets"]], found[
        "seconds"
    ]


def line(kind, method, sets, samples, seconds):
    held = regions.holding(sets, [causes for *_, causes in samples])
    figures = (
        f"{held.coverage:.3f} | {held.power:.3f} | {held.median_size:g} | {held.mean_size:.1f}"
    )
    print(f"| {kind} | {method} | {held.sets} | {figures} | {spell(seconds)} |", flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print("| Trait | Sets of | Sets | Coverage | Causes held | Median size | Mean size | Time |")
    print("|---" * 8 + "|")
    for kind in sys.argv[2:] or ("normal", "binary", "counts", "relatives"):
        samples = [regions.draw(kind, seed) for seed in range(count)]
        every, certain, seconds = ours(samples)
        line(kind, "`select`", every, samples, seconds)
        line(kind, "`select`, probability 0.95 or more", certain, samples, seconds)
        sets, seconds = susie(kind, samples)
        line(kind, "SuSiE", sets, samples, seconds)
