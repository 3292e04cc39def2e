"""A scan as summary statistics, in the GWAS Catalog's standard GWAS-SSF."""

import polars as pl

from glmselect.errors import InputError

NEEDED = ("chromosome", "position", "allele", "other_allele", "frequency", "std_error")
NUMBERS = {"X": "23", "Y": "24", "MT": "25", "XY": "23", "PAR1": "23", "PAR2": "23"}


def as_gwas_ssf(scan: pl.DataFrame) -> pl.DataFrame:
    """The standard allows no gap in its first eight columns, so untested variants are left out."""
    if not set(NEEDED) <= set(scan.columns):
        raise InputError(
            "GWAS-SSF is for a scan of single SNPs that have places and alleles, as from a .bed, "
            "VCF, PGEN, BGEN or HapMap file."
        )
    tested = scan.drop_nulls([*NEEDED, "estimate"])
    if not tested.height:
        raise InputError("No SNP of this scan has an estimate, and GWAS-SSF needs one.")
    name, logarithm = pl.col("term"), pl.col("neg_log10_p")
    exponent = logarithm.ceil().cast(pl.Int64)
    too_small = pl.format("{}e-{}", (10 ** (exponent - logarithm)).round(5), exponent)
    chromosome = pl.col("chromosome").replace(NUMBERS)
    table = tested.select(
        chromosome,
        base_pair_location="position",
        effect_allele="allele",
        other_allele="other_allele",
        beta="estimate",
        standard_error="std_error",
        effect_allele_frequency="frequency",
        p_value=pl.when(logarithm > 300)
        .then(too_small)
        .otherwise(pl.col("p_value").cast(pl.String)),
        rsid=pl.when(name.str.contains(r"^rs\d+$")).then(name),
        n="n",
        neg_log_10_p_value=logarithm,
        variant_name=name,
    )
    number = pl.col("chromosome").cast(pl.Int64, strict=False)
    return table.sort(
        number, "chromosome", "base_pair_location", nulls_last=True, maintain_order=True
    )
