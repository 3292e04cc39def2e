"""What the speed benchmarks share: the clock, the inputs, and the way to each peer."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

import glmselect as gs

HEADER = "| Job | glmselect | Best peer | Ratio | Goal | Remark |\n|---|---|---|---|---|---|"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def best(work, repeats=3, warm=True):
    """The shortest time, after a warm-up, and the result."""
    times, result = [], work() if warm else None
    for _ in range(repeats):
        started = perf_counter()
        result = work()
        times.append(perf_counter() - started)
    return min(times), result


def spell(seconds):
    return f"{1000 * seconds:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"


def report(job, ours, peers, goal="", remark=""):
    """One row. `peers` holds the times of those that are installed."""
    peers = {name: seconds for name, seconds in peers.items() if seconds}
    name = min(peers, key=peers.get, default=None)
    peer, ratio = (
        (f"{name} {spell(peers[name])}", f"{peers[name] / ours:,.1f}") if name else ("", "")
    )
    print(f"| {job} | {spell(ours)} | {peer} | {ratio} | {goal} | {remark} |", flush=True)


def panel(n, p, effects, size, family="bernoulli", seed=1):
    """Linked SNPs as a matrix of doubles, a trait, and the columns that affect it."""
    true = np.linspace(0, p, effects, endpoint=False).astype(int) + p // effects // 2
    sizes = {f"x{column}": size for column in true}
    scenario = gs.simulate.SNPs(n=n, p=p, effects=sizes, standardised=True, family=family)
    data = scenario.draw(seed).data
    return np.ascontiguousarray(data.panel.array, float), data["y"].to_numpy(), true


def outside(program, script, limit=None, **arrays):
    """Run a script in another interpreter, beside these arrays as files, and read its JSON.

    One that is still running after `limit` seconds is stopped, and takes at least that long.
    """
    if not (program and shutil.which(program)):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in arrays.items():
            np.asarray(values, float).ravel("F").tofile(Path(folder, name))
        Path(folder, "script").write_text(script)
        environment = os.environ | ONE_THREAD
        try:
            options = {"cwd": folder, "env": environment, "capture_output": True, "timeout": limit}
            subprocess.run([program, "script"], check=True, **options)
        except subprocess.TimeoutExpired:
            return {"seconds": limit, "stopped": True}
        return json.loads(Path(folder, "result.json").read_text())


def in_r(script, **arrays):
    prelude = """
        get <- function(name) readBin(name, "double", file.size(name) / 8)
        timed <- function(work, times = 2) min(replicate(times, system.time(work())[["elapsed"]]))
        put <- function(...) jsonlite::write_json(list(...), "result.json",
                                                  digits = NA, auto_unbox = TRUE)
    """
    return outside("Rscript", prelude + script, **arrays)
