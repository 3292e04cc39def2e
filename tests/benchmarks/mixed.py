"""Mixed models beside GEMMA, BOLT-LMM and lme4. With `huge`, 100,000 x 100,000 for its memory."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import glmselect as gs
from benchmarks.timing import ONE_THREAD, best, in_r, report
from samples import shared
from writers import write_plink

BLOCK = 500  # SNPs that are inherited together


def simulate_sibs(prefix, families, p):
    """Families of 4. Twenty causes hold 0.2% of the variance each, and all SNPs 40% more."""
    rng, n = np.random.default_rng(0), 4 * families
    causes, genetic = np.linspace(25, p, 20, endpoint=False).astype(int), np.zeros((2, n))
    scenario = gs.simulate.SNPs(n=8 * families, p=BLOCK)
    doses = scenario.genotypes(rng)[0].panel.array.T
    pool = ((doses + rng.integers(2, size=doses.shape, dtype=np.int8)) // 2).astype(np.int8)

    def blocks():
        for start in range(0, p, BLOCK):
            parents = rng.permutation(len(pool.T))[:n].reshape(families, 2, 2)
            first = rng.integers(2, size=(families, 2, 4))
            inherited = np.take_along_axis(parents, first, axis=2)
            counts = sum(pool.take(inherited[:, side].ravel(), axis=1) for side in (0, 1))
            z = counts.astype(np.float32)
            z = (z - z.mean(axis=1, keepdims=True)) / z.std(axis=1, keepdims=True)
            genetic[0] += rng.normal(size=BLOCK).astype(np.float32) @ z
            genetic[1] += z[causes[(causes >= start) & (causes < start + BLOCK)] - start].sum(0)
            yield counts

    write_plink(prefix, blocks(), chromosomes=20)
    y = 0.4**0.5 * genetic[0] / genetic[0].std() + 0.002**0.5 * genetic[1]
    y += 0.56**0.5 * rng.normal(size=n)
    rows = (f"0 i{i} {value:.5f}" for i, value in enumerate(y))
    Path(f"{prefix}.txt").write_text("\n".join(["FID IID y", *rows]) + "\n")
    return causes


def run_peer(command, folder):
    options = {"cwd": folder, "env": os.environ | ONE_THREAD, "capture_output": True}
    return best(lambda: subprocess.run(command.split(), check=True, **options), 1, False)[0]


def gemma_inputs(folder, trait):
    """The mice with this trait in their .fam, and sex as a covariate."""
    data = gs.read(shared("plink/mice.bed"), traits=shared("plink/mice.pheno"))
    for end in ("bed", "bim"):
        shutil.copy(shared(f"plink/mice.{end}"), f"{folder}/mice.{end}")
    values = data[trait].cast(pl.String).fill_null("NA")
    rows = (f"{id} {id} 0 0 0 {value}\n" for id, value in zip(data.ids, values))
    Path(folder, "mice.fam").write_text("".join(rows))
    Path(folder, "sex").write_text("".join(f"1 {int(sex == 'M')}\n" for sex in data["sex"]))
    return data


def mice(folder):
    gemma_inputs(folder, "weight")
    files = {"path": shared("plink/mice.bed"), "traits": shared("plink/mice.pheno")}
    ours = best(lambda: gs.scan(gs.read(**files), "weight", covariates="sex", n_jobs=1))[0]
    peers = {}
    if shutil.which("gemma"):
        peers["GEMMA"] = run_peer("gemma -bfile mice -gk -o k", folder)
        peers["GEMMA"] += run_peer("gemma -bfile mice -k output/k.cXX.txt -c sex -lmm", folder)
    report("`scan` of the mice, each chromosome left out", ours, peers, 4)


def gemma_by_chromosome(folder, trait):
    data, parts = gemma_inputs(folder, trait), []
    names = np.array(data.panel.names)
    for markers in data.map.groups.values():
        Path(folder, "on").write_text("\n".join(names[markers]) + "\n")
        Path(folder, "off").write_text("\n".join(np.delete(names, markers)) + "\n")
        run_peer("gemma -bfile mice -snps off -gk -o k", folder)
        run_peer("gemma -bfile mice -snps on -k output/k.cXX.txt -c sex -lmm", folder)
        table = pl.read_csv(f"{folder}/output/result.assoc.txt", separator="\t")
        parts.append(table.select(term="rs", p_wald="p_wald"))
    return data, pl.concat(parts)


def agreement_with_gemma(folder):
    """The correlation of log p with that of GEMMA, run with each chromosome left out."""
    for trait in ("weight", "hdl", "albino"):
        data, theirs = gemma_by_chromosome(folder, trait)
        both = gs.scan(data, trait, covariates="sex").table.join(theirs, on="term")
        logs = np.log(both["p_value", "p_wald"].to_numpy() + 1e-300)
        print(f"{trait}: {np.corrcoef(logs.T)[0, 1]:.4f} over {len(both):,} SNPs", flush=True)


def in_a_process(prefix, *options):
    """The command's time, and its memory beyond the mapped file."""
    command = [sys.executable, "-m", "glmselect", "scan", f"{prefix}.bed", "--trait", "y"]
    command += ["--traits", f"{prefix}.txt", "--output", f"{prefix}.csv", *options]
    seconds = best(lambda: subprocess.run(command, check=True, stdout=sys.stderr), 1, False)[0]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    beyond = peak - Path(f"{prefix}.bed").stat().st_size
    return seconds, f"the file + {beyond / 1e6:,.0f} MB", pl.read_csv(f"{prefix}.csv")["statistic"]


def sibs(folder):
    causes = simulate_sibs(prefix := f"{folder}/sibs", 5000, 50_000)
    seconds, memory, tests = in_a_process(prefix, "--jobs", "1")
    remark, peers = f"{memory}; mean chi-square at the causes {tests[causes].mean():.1f}", {}
    if shutil.which("bolt"):
        command = "bolt --bfile sibs --phenoFile sibs.txt --phenoCol y --lmmInfOnly --numThreads 1"
        peers["BOLT-LMM"] = run_peer(f"{command} --verboseStats --statsFile bolt.txt", folder)
        theirs = pl.read_csv(f"{folder}/bolt.txt", separator="\t")["CHISQ_BOLT_LMM_INF"]
        remark += f" to its {theirs[causes].mean():.1f}"
    report("`scan` of 5,000 families of 4, 50,000 SNPs", seconds, peers, 5, remark)


def binary_groups():
    rng, n = np.random.default_rng(0), 100_000
    x, group = rng.normal(size=(n, 10)), np.arange(n) // 10
    y = rng.logistic(size=n) < x @ np.linspace(-0.5, 0.5, 10) + rng.normal(size=n // 10)[group]
    seconds, table = best(lambda: gs.fit(x, y, groups=group).table)
    script = """
        x <- matrix(get("x"), ncol = 10); y <- get("y"); g <- factor(get("g"))
        seconds <- timed(function() fit <<- lme4::glmer(y ~ x + (1 | g), family = binomial), 1)
        put(seconds = seconds, coef = unname(lme4::fixef(fit)))
    """
    theirs, remark = in_r(script, x=x, y=y, g=group), ""
    if theirs:
        apart = (table["estimate"] - np.array(theirs["coef"])).abs() / table["std_error"]
        remark = f"estimates within {apart.max():.2f} errors of its Laplace fit"
    peers = {"lme4": theirs.get("seconds")}
    report("`fit`, binary, 100,000 x 10 in 10,000 groups", seconds, peers, 10, remark)


def huge(folder):
    causes = simulate_sibs(prefix := f"{folder}/huge", 25_000, 100_000)
    seconds, memory, tests = in_a_process(prefix, "--progress")
    remark = f"{memory}; mean chi-square at the causes {tests[causes].mean():.0f}"
    report("`scan` of 25,000 families of 4, 100,000 SNPs, 2 threads", seconds, {}, remark=remark)


def run():
    with tempfile.TemporaryDirectory() as folder:
        sibs(folder)
        mice(folder)
    binary_groups()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (huge if sys.argv[1:] == ["huge"] else agreement_with_gemma)(folder)
