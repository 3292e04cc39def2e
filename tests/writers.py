"""Files in other programs' formats, written without the code that reads them."""

import io
import zipfile
from functools import cache
from pathlib import Path

import numpy as np


def write_plink(prefix, blocks, chromosomes=2, alleles=("A", "G")):
    """A .bed, .bim and .fam from blocks of SNPs x individuals, with 3 for a missing call."""
    p = 0
    with Path(f"{prefix}.bed").open("wb") as bed:
        bed.write(bytes([0x6C, 0x1B, 1]))
        for counts in blocks:
            p, n = p + len(counts), counts.shape[1]
            codes = np.pad(
                (0b01_00_10_11 >> 2 * counts.astype(np.uint8)) & 3, ((0, 0), (0, -n % 4))
            )
            bed.write(sum(codes[:, place::4] << 2 * place for place in range(4)).tobytes())
    lines = (
        f"{1 + j * chromosomes // p}\tx{j}\t0\t{1 + 1000 * j}\t{alleles[0]}\t{alleles[1]}\n"
        for j in range(p)
    )
    Path(f"{prefix}.bim").write_text("".join(lines))
    Path(f"{prefix}.fam").write_text("".join(f"0 i{i} 0 0 {1 + i % 2} -9\n" for i in range(n)))
    return Path(f"{prefix}.bed")


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@cache
def wide_rows():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, (60, 1200))
    y = (2 * x[:, 700] + rng.normal(size=60)).round(3)
    cells = np.where(rng.random(x.shape) < 0.01, "NA", x.astype(str)).tolist()
    header = ["id", "y", *(f"s{j}" for j in range(1200))]
    return [header, *([f"{i:03}m", str(y[i]), *row] for i, row in enumerate(cells))]
