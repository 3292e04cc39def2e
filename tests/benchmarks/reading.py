"""From a file of doses to a first scan, beside decoding it alone and beside plink2."""

import subprocess
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import bgen
import cyvcf2
import numpy as np
import pgenlib

import glmselect as gs
from benchmarks.timing import best, report

PLINK_OPTIONS = {
    "s.pgen": "--pfile s",
    "s.bgen": "--bgen s.bgen ref-first --sample s.sample",
    "s.vcf": "--vcf s.vcf dosage=DS",
}


def plink2(folder, options):
    command = ["plink2", "--threads", "1", *options.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def simulate(folder, n, p):
    """Imputed doses without gaps. The same thousand variants repeat, which no reader can tell."""
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.05, 0.5, (1000, 1)), (1000, n))
    doses = (calls + rng.normal(0, 0.1, calls.shape)).clip(0, 2).round(3).astype(np.float32)
    options = {"variant_ct": p, "nonref_flags": False, "dosage_present": True}
    with pgenlib.PgenWriter(bytes(Path(folder, "s.pgen")), n, **options) as writer:
        for _ in range(p // 1000):
            writer.append_dosages_batch(doses)
    variants = "".join(f"1\t{j + 1}\trs{j}\tA\tG\n" for j in range(p))
    Path(folder, "s.pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + variants)
    Path(folder, "s.psam").write_text("#IID\tSEX\n" + "".join(f"per{i}\t2\n" for i in range(n)))
    plink2(folder, "--pfile s --export bgen-1.2 ref-first bits=8 --out s")
    y = rng.normal(size=n)
    lines = "".join(f"0 per{i} {y[i]}\n" for i in range(n))
    Path(folder, "t.txt").write_text("#FID IID y\n" + lines)


def decode(path):
    """Every dose, as the library gives it."""
    if path.suffix == ".vcf":
        return [line.format("DS") for line in cyvcf2.VCF(str(path))]
    if path.suffix == ".bgen":
        with bgen.BgenReader(path, delay_parsing=True) as reader:
            return [each.alt_dosage for each in reader]
    with pgenlib.PgenReader(bytes(path)) as reader:
        doses = np.empty((reader.get_variant_ct(), reader.get_raw_sample_ct()), np.float32)
        reader.read_dosages_range(0, len(doses), doses)
        return doses


def first_scan(path):
    return gs.scan(gs.read(path, traits=path.with_name("t.txt")), "y", n_jobs=1)


def peak_megabytes(path):
    """Of the process's own memory. The doses are in a mapped file, which can be paged out."""
    tracemalloc.start()
    first_scan(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB"


def run():
    with tempfile.TemporaryDirectory() as folder:
        simulate(folder, 2000, 30_000)
        plink2(folder, "--pfile s --export vcf vcf-dosage=DS-force --out s")
        for name, options in PLINK_OPTIONS.items():
            path, glm = Path(folder, name), "--pheno t.txt --pheno-name y --glm allow-no-covars"
            ours = best(partial(first_scan, path))[0]
            theirs = best(partial(plink2, folder, f"{options} {glm} --out g"), 2, warm=False)[0]
            library = best(partial(decode, path), 2, warm=False)[0]
            report(
                f"{name}, 2,000 x 30,000", ours, {"decoding": library}, "0.77", peak_megabytes(path)
            )
            report("", ours, {"plink2 --glm": theirs}, "" if name == "s.vcf" else "1")
        for n, p in ((2000, 300_000), (20_000, 30_000)):
            simulate(folder, n, p)
            for path in (Path(folder, "s.pgen"), Path(folder, "s.bgen")):
                ours = best(partial(first_scan, path), 1, warm=False)[0]
                report(f"{path.name}, {n:,} x {p:,}", ours, {}, remark=peak_megabytes(path))
