"""Scans and selections from a .bed, beside plink2 and plink1.9."""

import resource
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import glmselect as gs
from benchmarks.timing import best, report
from writers import write_plink

COVARIATES = [f"c{number}" for number in range(10)]


def simulate(prefix, n, p, effects, size, missing=0.0):
    """Linked SNPs on 20 chromosomes, a logistic trait `y` and ten covariates."""
    rng, eta, step = np.random.default_rng(0), np.zeros(n), min(p, 5000)
    true = np.linspace(25, p, effects, endpoint=False).astype(int)

    first = gs.simulate.SNPs(n=n, p=step).genotypes(rng)[0].panel.array.T

    def blocks():
        for start in range(0, p, step):
            counts = first.take(rng.permutation(n), axis=1)  # the same linkage, in other people
            for x in counts[true[(true >= start) & (true < start + step)] - start]:
                eta[:] += size * (x - x.mean()) / x.std()
            if missing:
                counts.flat[rng.integers(counts.size, size=int(missing * counts.size))] = 3
            yield counts

    write_plink(prefix, blocks(), chromosomes=20)
    covariates = rng.normal(size=(n, 10))
    y = rng.logistic(size=n) < eta + 0.2 * covariates[:, 0]
    rows = (" ".join(map(str, [0, f"i{i}", 1 + y[i], *covariates[i].round(4)])) for i in range(n))
    Path(f"{prefix}.txt").write_text("\n".join(["FID IID y " + " ".join(COVARIATES), *rows]) + "\n")
    return true


def read(prefix):
    return gs.read(f"{prefix}.bed", traits=f"{prefix}.txt")


def plink(program, prefix, threads, *options):
    if not shutil.which(program):
        return None
    inputs = ["--bfile", prefix, "--pheno", f"{prefix}.txt", "--pheno-name", "y", "--out", prefix]
    command = [program, *inputs, "--threads", str(threads), *options]
    return best(lambda: subprocess.run(command, check=True, capture_output=True), 1, False)[0]


def single_markers(prefix, true, covariates, threads, label):
    given = ["--covar", f"{prefix}.txt", "--covar-name", *covariates] if covariates else []
    glm = ["--glm", "hide-covar", *["allow-no-covars"] * (not covariates)]
    peers = {
        "plink2": plink("plink2", prefix, threads, *glm, *given),
        "plink2 residualised": plink("plink2", prefix, threads, *glm, "cc-residualize", *given),
    }
    options = {"covariates": covariates, "n_jobs": threads}
    report(f"`scan`, {label}", best(lambda: gs.scan(read(prefix), "y", **options))[0], peers, 8)
    seconds, selection = best(lambda: gs.select(read(prefix), "y", **options), 2)
    chosen = np.array([int(str(term)[1:]) for term in selection.terms])
    found = (np.abs(chosen[:, None] - true).min(axis=0) <= 5).sum()
    report(f"`select`, {label}", seconds, peers, 3, f"{found} of 20 loci in {len(chosen)} terms")


def pairs(prefix, covariates, threads, label):
    test = ["--fast-epistasis", "--allow-no-sex"]
    peers = {"plink1.9": plink("plink1.9", prefix, threads, *test)}
    options = {"covariates": covariates, "n_jobs": threads}
    seconds = best(lambda: gs.scan(read(prefix), "y", pairs=True, **options), 2)[0]
    report(f"`scan` of pairs, {label}", seconds, peers, 3)
    seconds = best(lambda: gs.select(read(prefix), "y", interactions=True, **options), 1)[0]
    report(f"`select` with pairs, {label}", seconds, peers, 1)


def scaling(folder, n, p):
    """The whole command in a process of its own, for its memory beyond the mapped file."""
    simulate(prefix := f"{folder}/huge", n, p, 20, 0.25)
    command = [sys.executable, "-m", "glmselect", "select", f"{prefix}.bed", "--trait", "y"]
    command += ["--traits", f"{prefix}.txt"]
    seconds = best(lambda: subprocess.run(command, check=True, capture_output=True), 1, False)[0]
    peak, size = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, n * p // 4
    remark = f"{size / 1e6:,.0f} MB file, {(peak - size) / 1e6:,.0f} MB more memory"
    report(f"`glmselect select`, {n:,} x {p:,}, 2 threads", seconds, {}, remark=remark)


def run():
    with tempfile.TemporaryDirectory() as folder:
        for missing, covariates in ((0.0, []), (0.02, COVARIATES)):
            true = simulate(f"{folder}/wide", 5000, 200_000, 20, 0.25, missing)
            simulate(f"{folder}/pairs", 2000, 10_000, 5, 0.3, missing)
            for threads in (1, 2):
                label = f"{threads} thread" + "s" * (threads > 1)
                label += ", 2% missing, 10 covariates" * bool(missing)
                single_markers(f"{folder}/wide", true, covariates, threads, label)
                pairs(f"{folder}/pairs", covariates, threads, label)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for n, p in ((5000, 200_000), (10_000, 1_000_000)):
            scaling(folder, n, p)
        simulate(f"{folder}/many", 5000, 15_000, 5, 0.25)
        work = partial(gs.scan, read(f"{folder}/many"), "y", pairs=True, n_jobs=1)
        print(f"Pairs x rows a second: {15_000**2 / 2 * 5000 / best(work, 1, False)[0]:.2g}")
