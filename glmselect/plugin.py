"""Everything that a plugin needs from the host. The built-ins import nothing else."""

from glmselect.arrays import Flags, Floats, Ints
from glmselect.contracts.approximation import (
    Approximation,
    Factor,
    append_term,
    criteria_of_models,
    criterion_of_factor,
    criterion_of_model,
    drop_first_column,
    first_above,
)
from glmselect.contracts.component import Component, option
from glmselect.contracts.family import Family
from glmselect.contracts.hookspecs import hookimpl
from glmselect.contracts.inference import Estimates, Evidence, Inference, Pilot
from glmselect.contracts.parametric import Parameter, ParametricFamily
from glmselect.contracts.penalty import Null, Penalty, Prior, Size, Space, TermPenalty
from glmselect.contracts.reader import Reader
from glmselect.contracts.search import TIE, Objective, Sampler, Search, Weighted
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.contracts.statistic import Fits, Measure, Models, Noise, Statistic
from glmselect.data.dataset import Dataset, of_columns
from glmselect.data.files import DataFile
from glmselect.data.joining import Labelled, join
from glmselect.data.text.grid import Grid
from glmselect.data.text.workbook import WORKBOOKS
from glmselect.data.values import MISSING, is_identifier, tidy
from glmselect.errors import InputError, counted, listing, refuse_repeats, refuse_unknown, unknown
from glmselect.genetics.cross import DESIGNS, Cross
from glmselect.genetics.genetic_map import PLINK_NAMES, GeneticMap, recombination, short_name
from glmselect.genetics.genotypes import MANY_SNPS, Genotypes
from glmselect.genetics.panel import Matrix
from glmselect.genetics.regions import Wanted
from glmselect.genetics.sex_chromosomes import CallsBySex, sex_column, two_sexes
from glmselect.numerics.coordinates import descend
from glmselect.numerics.irls import Design, Regression
from glmselect.numerics.jit import kernel, small_kernel
from glmselect.numerics.likelihood import Expansion, RowTerms
from glmselect.numerics.linear import whiten
from glmselect.numerics.nuisance import Derivatives
from glmselect.sources.packed import MappedFile, PackedSource, pack
from glmselect.sources.spool import Spool
from glmselect.terms import Candidate, Model, Place

__all__ = [
    "DESIGNS",
    "MANY_SNPS",
    "MISSING",
    "PLINK_NAMES",
    "TIE",
    "WORKBOOKS",
    "Approximation",
    "CallsBySex",
    "Candidate",
    "Component",
    "Cross",
    "DataFile",
    "Dataset",
    "Derivatives",
    "Design",
    "Estimates",
    "Evidence",
    "Expansion",
    "Factor",
    "Family",
    "Fits",
    "Flags",
    "Floats",
    "GeneticMap",
    "Genotypes",
    "Grid",
    "Inference",
    "InputError",
    "Ints",
    "Labelled",
    "MappedFile",
    "Matrix",
    "Measure",
    "Model",
    "Models",
    "Noise",
    "Null",
    "Objective",
    "PackedSource",
    "Parameter",
    "ParametricFamily",
    "Penalty",
    "Pilot",
    "Place",
    "Prior",
    "Reader",
    "Regression",
    "RowTerms",
    "Sampler",
    "Search",
    "Shrinkage",
    "Size",
    "Space",
    "Spool",
    "Statistic",
    "TermPenalty",
    "Wanted",
    "Weighted",
    "append_term",
    "counted",
    "criteria_of_models",
    "criterion_of_factor",
    "criterion_of_model",
    "descend",
    "drop_first_column",
    "first_above",
    "hookimpl",
    "is_identifier",
    "join",
    "kernel",
    "listing",
    "of_columns",
    "option",
    "pack",
    "recombination",
    "refuse_repeats",
    "refuse_unknown",
    "sex_column",
    "short_name",
    "small_kernel",
    "tidy",
    "two_sexes",
    "unknown",
    "whiten",
]
