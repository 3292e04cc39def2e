"""Files in other programs' formats, written without the code that reads them."""

from pathlib import Path

import numpy as np


def write_plink(prefix, blocks, chromosomes=2, alleles=("A", "G")):
    """A .bed, .bim and .fam from blocks of SNPs x individuals, with 3 for a missing call."""
    p = 0
    with Path(f"{prefix}.bed").open("wb") as bed:
        bed.write(bytes([0x6C, 0x1B, 1]))
        for counts in blocks:
            p, n = p + len(counts), counts.shape[1]
            codes = np.pad(np.array([3, 2, 0, 1], np.uint8)[counts], ((0, 0), (0, -n % 4)))
            bed.write(sum(codes[:, place::4] << 2 * place for place in range(4)).tobytes())
    lines = (
        f"{1 + j * chromosomes // p}\tx{j}\t0\t{1 + 1000 * j}\t{alleles[0]}\t{alleles[1]}\n"
        for j in range(p)
    )
    Path(f"{prefix}.bim").write_text("".join(lines))
    Path(f"{prefix}.fam").write_text("".join(f"0 i{i} 0 0 {1 + i % 2} -9\n" for i in range(n)))
    return Path(f"{prefix}.bed")
