"""Start-up, the study, a wide file, every verb at ten times the size, and the explorer."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

import glmselect as gs
from benchmarks.genome import simulate
from benchmarks.timing import best, panel, report, spell
from lab import notebook
from samples import EXAMPLE

FAMILIES = ("bernoulli", "poisson", "gaussian")


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, check=True, capture_output=True, env=os.environ | variables
    ).stdout


def start_up(folder):
    report("`import glmselect`", best(lambda: python("-c", "import glmselect"))[0], {}, "0.25 s")
    readme = ["-m", "glmselect", "select", EXAMPLE, "--trait", "sick", "--interactions"]
    report("The README's command", best(lambda: python(*readme))[0], {}, "2 s")
    seconds = best(lambda: python(*readme, NUMBA_CACHE_DIR=str(folder / "cache")), 1, False)[0]
    report("The same, the first time ever", seconds, {}, "10 s")
    seconds = best(lambda: python("-m", "glmselect", "study", "slides"), 1, False)[0]
    report("`glmselect study slides`, 2 processes", seconds, {}, "20 s")


def wide_file(folder):
    rng, words = np.random.default_rng(0), np.array(["0", "1", "2", "NA"])
    with (folder / "wide.csv").open("w") as file:
        print("id", "y", *(f"rs{j}" for j in range(100_000)), sep=",", file=file)
        for i in range(1000):
            calls = words[rng.choice(4, 100_000, p=[0.5, 0.35, 0.14, 0.01])].tolist()
            print(f"m{i}", rng.normal(), ",".join(calls), sep=",", file=file)
    code = (
        "import sys, glmselect as gs; gs.read(sys.argv[1]); print(open('/proc/self/status').read())"
    )
    seconds, status = best(lambda: python("-c", code, folder / "wide.csv"), 2)
    peak = int(status.split(b"VmHWM:")[1].split()[0]) / 1000
    report(
        "Reading a 1,000 x 100,000 CSV, with start-up",
        seconds,
        {},
        "3 s",
        f"{peak:.0f} MB; the goal is 500",
    )


def explorer(folder):
    simulate(folder / "snps", 5000, 200_000, 20, 0.25)
    sources = {
        "the slides' cross": "gs.simulate.slides().draw(0).data, 'y', interactions=True",
        "5,000 x 200,000": f"gs.read('{folder}/snps.bed', traits='{folder}/snps.txt'), 'y'",
    }
    for number, (name, source) in enumerate(sources.items()):
        (home := folder / f"lab{number}").mkdir()
        with notebook(home, f"import glmselect as gs\ngs.explore({source})") as page:

            def until(text, action):
                started = perf_counter()
                action()
                page.wait_for_function("t => document.body.innerText.includes(t)", arg=text)
                return perf_counter() - started

            until("criterion", lambda: None)
            menu = page.get_by_label("Penalty")
            times = [
                until(f"penalty {p},", lambda p=p, m=menu: m.select_option(p))
                for p in ("mbic2", "ebic", "maic", "maic2", "mbic")
            ]
            report(
                f"Explorer, a change, {name}",
                np.median(times),
                {},
                "0.3 s" * (number == 0),
                "in Chromium, with its plot",
            )
            cancel = page.get_by_role("button", name="Cancel")
            until("Cancel", partial(menu.select_option, "permutation"))  # it may not stay for long
            report(f"Explorer, Cancel, {name}", until("Cancelled", cancel.click), {}, "0.5 s")


def timed(verb, family, n, p):
    x, y, _ = panel(n, p // 10 if verb == "fit" else p, 5, 0.3, family, seed=7)
    return best(lambda: getattr(gs, verb)(x, y).table, 1, n * p < 10**6)[0], x, y


def sweep(folder):
    """Sizes that nothing was tuned on, and the time's growth. `fit` gets a tenth of the columns."""
    print("\n| Verb | Family | 700 x 300 | x 10 rows | x 10 columns | Command |")
    print("|---|---|---|---|---|---|")
    for verb, family in product(("scan", "select", "compare", "fit", "shrink", "infer"), FAMILIES):
        small, x, y = timed(verb, family, 700, 300)
        growth = [timed(verb, family, n, p)[0] / small for n, p in ((7000, 300), (700, 3000))]
        pl.DataFrame(x).with_columns(y=y).write_csv(folder / "t.csv")
        command = partial(python, "-m", "glmselect", verb, folder / "t.csv", "--trait", "y")
        cells = [
            spell(small),
            *(f"{each:.1f}" for each in growth),
            spell(best(command, 1, False)[0]),
        ]
        print(f"| `{verb}` | {family} | {' | '.join(cells)} |", flush=True)


def run():
    with tempfile.TemporaryDirectory() as folder:
        for part in (start_up, wide_file, explorer, sweep):
            part(Path(folder))
