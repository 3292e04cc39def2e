"""Errors and calibration on simulated crosses: python -m benchmarks.accuracy [REPLICATES [WORD]]"""

import sys
from itertools import chain, pairwise

import numpy as np
from joblib import Parallel, delayed

import glmselect as gs
import traits
from glmselect.simulate.scoring import findings_of, score

BANDS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 1.0001)


def replicate(name, seed, **options):
    """Its score, and each listed signal's probability with whether it is right."""
    data, truth = traits.draw(name, seed)
    selection = gs.select(data, "y", interactions=traits.DESIGNS[name][1], n_jobs=1, **options)
    result, said = score(findings_of(selection.terms, data), truth, 10), []
    if "penalty" not in options:
        listed = [*selection.table.rows(named=True), *selection.near_misses.rows(named=True)]
        for row in listed:
            sides = [side for side in ("", "2") if row.get("chromosome" + side)]
            finding = tuple((row["chromosome" + side], row["position" + side]) for side in sides)
            said.append((row["probability"], any(score([finding], truth, 10).found)))
    return (result.power, result.fdr, result.mr), said


def calibration(said):
    """In each band, the mean of what was stated and the share that is right."""
    stated, right = np.array(said).T
    bands = [(low <= stated) & (stated < high) for low, high in pairwise(BANDS)]
    return " | ".join(
        f"{stated[band].mean():.2f}, {right[band].mean():.2f} ({band.sum()})" if band.any() else ""
        for band in bands
    )


def run(name, count, n_jobs=-1, **options):
    work = (delayed(replicate)(name, seed, **options) for seed in range(count))
    scores, said = zip(*Parallel(n_jobs)(work))
    power, fdr, errors = np.array(scores).T
    error = errors.std() / count**0.5
    figures = f"{power.mean():.2f} | {fdr.mean():.3f} | {errors.mean():.2f} ({error:.2f})"
    return figures, [each for some in said for each in some]


if __name__ == "__main__":
    count, words = int(sys.argv[1]) if len(sys.argv) > 1 else 500, sys.argv[2:] or [""]
    print("| Design | Power | FDR | Errors | The same with `mbic` | | |\n" + "|---" * 7 + "|")
    stated = {}
    for name in [name for name in traits.DESIGNS if any(word in name for word in words)]:
        figures, stated[name] = run(name, count)
        print(f"| {name} | {figures} | {run(name, count, penalty='mbic')[0]} |", flush=True)
    print("\n| Design |", " | ".join(f"From {low}" for low in BANDS[:-1]), "|\n" + "|---" * 7 + "|")
    for name, said in (stated | {"All": list(chain(*stated.values()))}).items():
        print(f"| {name} | {calibration(said)} |")
