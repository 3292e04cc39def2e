"""The Dataset: a table of traits or variables, and perhaps a panel of genotypes beside it."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
import polars as pl

from glmselect.arrays import Ints
from glmselect.data import repairs
from glmselect.data.alignment import index_of, is_numbering, refuse_misaligned
from glmselect.data.assembly import genotypes_among, panel_of
from glmselect.data.joining import Labelled, join
from glmselect.data.values import as_series, is_identifier, merged_spellings, spell, tidy
from glmselect.errors import InputError, counted, listing, refuse_repeats, refuse_unknown, unknown
from glmselect.genetics.genetic_map import PLINK_NAMES, GeneticMap, short_name
from glmselect.genetics.kinship import Kinship
from glmselect.genetics.panel import Matrix, Panel
from glmselect.genetics.regions import Wanted
from glmselect.genetics.sex_chromosomes import sex_column, two_sexes, with_sex_chromosomes
from glmselect.job import Job
from glmselect.sources.sparse import as_sparse_columns, is_sparse


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows of individuals. Printing one says what was read and what was assumed."""

    table: pl.DataFrame = field(default_factory=pl.DataFrame)
    panel: Panel | None = None
    ids: pl.Series | None = None
    notes: tuple[str, ...] = ()
    #: Every column's name in its original order, if a wide table's genotypes became the panel.
    header: Sequence[str] = ()
    #: All of the file's markers, if `panel` holds only some. Kinship comes from these.
    genome: Panel | None = None
    #: Whether to analyse it as it stands, with -999 as a number and every marker in its place.
    literal: bool = False
    #: The traits whose 0 was read as missing, beside 1 for a control and 2 for a case.
    statuses: tuple[str, ...] = ()
    #: The index of the pandas frame that it was made from.
    index: Any = None
    #: The files that it was read from.
    sources: tuple[Path, ...] = ()
    #: The path and options with which `read` made it. A changed copy has none.
    origin: tuple[str | list[str], dict[str, Any]] | None = field(default=None, init=False)

    @property
    def n_rows(self) -> int:
        return self.table.height if self.panel is None else self.panel.n_rows

    @property
    def map(self) -> GeneticMap | None:
        return None if self.panel is None else self.panel.map

    @cached_property
    def traits(self) -> dict[str, pl.Series]:
        """The table's columns by name. Unlike polars, it never reads a name as a pattern."""
        return {column.name: column for column in self.table.get_columns()}

    @property
    def names(self) -> list[str]:
        """Every variable: in a wide table's own order, or else the table's and then the panel's."""
        names = [*self.traits, *(self.panel.names if self.panel else ())]
        rank = {name: place for place, name in enumerate(self.header)}
        return sorted(names, key=lambda name: rank.get(name, len(rank))) if rank else names

    @cached_property
    def remarks(self) -> tuple[str, ...]:
        """The `notes`, and any on levels that are taken for one."""
        text = (
            c for c in self.traits.values() if c.dtype == pl.String and not is_identifier(c.name)
        )
        merged = ((column.name, merged_spellings(column)) for column in text)
        on_levels = (f"In {name}, {listing(each)}." for name, each in merged if each)
        return (*self.notes, *on_levels)

    @cached_property
    def without_codes(self) -> "Dataset":
        """The same data, with codes such as -999 as missing values."""
        return self if self.literal else repairs.with_codes_missing(self)

    @cached_property
    def as_analysed(self) -> "Dataset":
        """The data without the errors that would mislead every verb. Its notes name them."""
        return self if self.literal else repairs.with_strays_off_the_map(self.without_codes)

    @staticmethod
    def as_it_stands(data: Any) -> "Dataset":
        """A frame, an array or a Dataset, for the verbs to analyse without any repair."""
        return replace(in_memory(data), literal=True)

    def with_sex_chromosomes(self) -> "Dataset":
        """The same data, with a map that knows the chromosomes on which the sexes differ."""
        panel, sexes = self.panel, two_sexes(sex_column(self.traits))
        if panel is None or panel.map is None or panel.centred or sexes is None:
            return self
        panel = copy(panel)
        panel.map = with_sex_chromosomes(cast(GeneticMap, self.map), panel.source, sexes)
        return replace(self, panel=panel)

    def in_panel(self, name: str) -> bool:
        """Whether a variable is the panel's rather than the table's. Refuses an unknown name."""
        if name in self.traits:
            return False
        if self.panel is None or name not in self.panel.index:
            raise unknown("column", name, self.names)
        return True

    def require(self, names: Iterable[str]) -> None:
        """Refuse to predict from data that lacks any of these."""
        markers = self.panel.index if self.panel else {}
        absent = [
            name for name in dict.fromkeys(names) if name not in self.traits and name not in markers
        ]
        if absent:
            cure = ""
            if "PC1" in absent:
                cure = " Components need both data sets at once: see `with_components`."
            raise InputError(f"The new data lacks {listing(absent)}, which the model needs.{cure}")

    def __getitem__(self, name: str) -> pl.Series:
        if self.in_panel(name) and self.panel:
            return self.panel.values(name)
        return self.traits[name]

    def take(self, rows: Ints) -> "Dataset":
        """These rows, by position."""
        rows = np.asarray(rows)
        if rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= self.n_rows)).any():
            raise InputError(f"Rows are numbered from 0 to {self.n_rows - 1:,}.")
        return replace(
            self,
            table=self.table[rows] if self.table.width else self.table,
            panel=self.panel and self.panel.subset(rows),
            ids=None if self.ids is None else self.ids.gather(rows),
            genome=self.genome and self.genome.subset(rows),
            index=None,
        )

    def with_traits(self, /, **traits: Any) -> "Dataset":
        """A copy with more columns, each a vector or a polars expression over the table."""
        columns = dict(self.traits)
        for name, values in traits.items():
            if self.panel and name in self.panel.index:
                raise InputError(f"{name!r} is already a marker. Choose another name.")
            columns[name] = self.vector(self._evaluated(values), name).alias(name)
        return self._with_table(pl.DataFrame(list(columns.values())))

    def _with_table(self, table: pl.DataFrame, *notes: str) -> "Dataset":
        data = replace(self, table=table, notes=(*self.notes, *notes))
        return data.with_sex_chromosomes() if sex_column(self.traits) is None else data

    def join(self, traits: Any, id: str | None = None) -> "Dataset":
        """A copy with the columns of a frame, whose rows are matched by its column of IDs."""
        indexed = getattr(getattr(traits, "index", None), "name", None)
        other = in_memory(traits.reset_index() if indexed else traits)
        names = [name for name in other.traits if is_identifier(name)] if id is None else [id]
        if self.ids is None:
            raise InputError("This data has no IDs to join by. Read it with the option `id`.")
        if len(names) != 1:
            raise InputError("Name the traits' column of IDs with the option `id`.")
        ids = as_text(other[names[0]])
        added = pl.DataFrame([other[name] for name in other.names if name != names[0]])
        table, note = join(
            Labelled("the data", self.ids, self.table), Labelled("the new table", ids, added)
        )
        return self._with_table(table, note)

    def subset(
        self,
        individuals: Any = None,
        chromosomes: Any = None,
        *,
        region: str | Iterable[str] | None = None,
        variants: Iterable[str] | None = None,
    ) -> "Dataset":
        """Some individuals, by ID, by a mask or by a polars expression; or some markers.

        A `region` is written as in "2:136000000-137000000", in the map's unit.
        """
        data = self if individuals is None else self.take(self._rows_of(individuals))
        if region is not None or variants is not None:
            data = data._of_markers(self._markers_in(region, variants))
        if chromosomes is None:
            return data
        groups = data.map.groups if data.map else {}
        names = [str(c) for c in ([chromosomes] if np.isscalar(chromosomes) else chromosomes)]
        spellings = {short_name(name): name for name in groups}
        names = [name if name in groups else _spelled(name, spellings) for name in names]
        refuse_unknown("chromosome", names, groups)
        return data._of_markers(
            np.flatnonzero(np.isin(data.map.chromosomes if data.map else [], names))
        )

    def _markers_in(self, region: Any, variants: Iterable[str] | None) -> Ints:
        known = self.panel.names if self.panel else []
        if variants is None:
            return np.flatnonzero(Wanted.of(region, None).among(known, self.map))
        named = [variants] if isinstance(variants, str) else list(variants)
        refuse_unknown("marker", named, known)
        # To `Wanted`, no names mean no limit. Here an empty list leaves no marker.
        return np.flatnonzero(Wanted.of(region, named).among(known, self.map) & bool(named))

    def _evaluated(self, values: Any) -> Any:
        if not isinstance(values, pl.Expr):
            return values
        markers = [self[name] for name in set(values.meta.root_names()) if self.in_panel(name)]
        try:
            return pl.DataFrame([*self.traits.values(), *markers]).select(values).to_series()
        except pl.exceptions.PolarsError as error:
            raise InputError(f"The expression cannot be evaluated: {error}") from None

    def _rows_of(self, individuals: Any) -> Ints:
        individuals = self._evaluated(individuals)
        chosen = as_series([individuals] if np.isscalar(individuals) else individuals, "id")
        if chosen.dtype == pl.Boolean:
            return self.vector(chosen, "individuals").arg_true().to_numpy().astype(np.int64)
        if self.ids is None:
            raise InputError("This data has no IDs. Choose individuals by a mask, or use `take`.")
        wanted = as_text(chosen).to_list()
        refuse_unknown("individual", wanted, self.ids.drop_nulls())
        return np.flatnonzero(self.ids.is_in(wanted).fill_null(False))

    def filter(
        self, min_maf: float = 0.0, max_missing: float = 1.0, *, findings: Any = None
    ) -> "Dataset":
        """Only the markers whose rarer allele is this common, and with no more calls missing.

        Given the `findings` of `check`, the individuals and markers that they name go first.
        """
        if self.panel is None:
            raise InputError("This data has no markers to filter.")
        if findings is not None:
            data = self._without(findings, self.panel)
            return data.filter(min_maf, max_missing) if min_maf or max_missing < 1 else data
        common = np.abs(self.panel.frequencies - 0.5) <= 0.5 - min_maf + 1e-12 if min_maf else True
        kept = np.flatnonzero(common & (self.panel.missing_rates <= max_missing))
        note = (
            f"Kept {len(kept):,} of {len(self.panel.names):,} markers, with min_maf={min_maf:g} "
            f"and max_missing={max_missing:g}."
        )
        return replace(self._of_markers(kept), notes=(*self.notes, note))

    def _without(self, check: Any, panel: Panel) -> "Dataset":
        if getattr(check, "n", None) != self.n_rows or not hasattr(check, "findings"):
            raise InputError("`findings` takes what `check` returned for this same data.")
        rows, markers = (check.findings[name].drop_nulls().unique() for name in ("row", "marker"))
        data = self.take(np.delete(np.arange(self.n_rows), rows)) if len(rows) else self
        if places := [panel.index[name] for name in markers if name in panel.index]:
            kept = np.delete(np.arange(len(panel.names)), places)
            data = replace(data._of_markers(kept), genome=data.genome)
        note = (
            f"Dropped {counted(len(rows), 'individual')} and {counted(len(places), 'marker')} that "
            "the check named."
        )
        return replace(data, notes=(*self.notes, note))

    def with_components(self, count: int = 10) -> "Dataset":
        """A copy with the markers' principal components, PC1, PC2, ..., for use as covariates."""
        if self.panel is None or not 0 < count < min(self.n_rows, len(self.panel.names)):
            raise InputError(f"{count} components need more markers, and more rows, than that.")
        source = self.panel.source
        variance = source.summary.spread**2
        common = np.flatnonzero(variance > 0.02 * variance.mean())
        kinship = Kinship.of(source, common, common_units=False).thinned(20_000)
        vectors = kinship.components(count, 8, Job(None, None))[1] * np.sqrt(self.n_rows)
        return self.with_traits(**{f"PC{number}": v for number, v in enumerate(vectors, 1)})

    def _of_markers(self, markers: Ints) -> "Dataset":
        if self.panel is None or not len(markers):
            raise InputError("No marker would be left.")
        panel = self.panel.subset(variables=markers)
        return replace(self, panel=panel, genome=self.genome or self.panel)

    @classmethod
    def from_arrays(
        cls,
        genotypes: Any,
        *,
        names: Any = None,
        chromosomes: Any = None,
        positions: Any = None,
        unit: Literal["cM", "bp"] = "cM",
        cross: str | None = None,
        traits: Any = None,
        ids: Any = None,
    ) -> "Dataset":
        """A Dataset from individuals x markers, with NaN for a missing call.

        Args:
            genotypes: Any numbers. In a cross, 0 and 1, or 0, 1 and 2 for an F2 autosome.
            names: The markers' names. By default x0, x1, ...
            chromosomes: Each marker's chromosome, which goes with its position in `unit`.
            cross: bc, f2, riself, risib or dh, so that calls are filled from flanking markers.
            traits: A frame or a mapping, with a row for each individual in the same order.
            ids: The individuals' IDs.
        """
        panel = panel_of(as_matrix(genotypes), names, chromosomes, positions, unit, cross)
        data = cls(panel=panel)
        columns = {} if traits is None else in_memory(traits).traits
        refuse_repeats([*columns, *panel.names], "names")
        labels = None if ids is None else as_text(data.vector(as_series(ids, "id"), "id"))
        return replace(data.with_traits(**columns), ids=labels)

    def vector(self, values: Any, role: str) -> pl.Series:
        """A column given by name, or as a vector with a value for each row."""
        if isinstance(values, str):
            return self[values]
        series = as_series(values, role)
        self.check_order(values, role)
        if len(series) != self.n_rows:
            raise InputError(
                f"{role!r} has {counted(len(series), 'value')}, but the data has "
                f"{counted(self.n_rows, 'row')}. Give one value for each row."
            )
        return series

    def check_order(self, values: Any, role: str) -> None:
        """Refuse pandas values whose labels are those of the rows, but in another order."""
        index = index_of(values)
        refuse_misaligned(self.index, index, role)
        if index is not None and self.ids is not None and not is_numbering(index):
            ids = sys.modules["pandas"].Index(self.ids.to_list())
            refuse_misaligned(ids, index.map(spell), role)

    def __repr__(self) -> str:
        lines = self.panel.describe() if self.panel else []
        if self.traits:
            columns = (
                f"{name} ({column.null_count():,} missing)" if column.null_count() else name
                for name, column in self.traits.items()
            )
            lines.append(f"{'Traits' if self.map else 'Columns'}: {listing(columns, 20)}")
        lines += [f"Note: {note}" for note in self.as_analysed.remarks]
        return "\n  ".join([f"Dataset of {counted(self.n_rows, 'row')}", *lines])

    def _repr_html_(self) -> str:
        return f"<pre style='white-space:pre-wrap'>{escape(repr(self))}</pre>"


def _spelled(chromosome: str, spellings: dict[str, str]) -> str:
    short = short_name(chromosome)
    return spellings.get(short, spellings.get(PLINK_NAMES.get(short, ""), chromosome))


def as_text(ids: pl.Series) -> pl.Series:
    return pl.Series(ids.name, [None if id is None else spell(id) for id in ids], pl.String)


def of_columns(columns: list[pl.Series]) -> Dataset:
    """A table, whose genotypes are packed as a panel if it has very many."""
    panel = genotypes_among(columns)
    if panel is None:
        return Dataset(pl.DataFrame(columns))
    others = pl.DataFrame([column for column in columns if column.name not in panel.index])
    return Dataset(others, panel, header=[column.name for column in columns])


def in_memory(data: Any) -> Dataset:
    """A Dataset from a frame, a mapping of columns or a 2-D array."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return of_columns([tidy(column) for column in data.get_columns()])
    pandas = sys.modules.get("pandas")
    if isinstance(data, Mapping) or (pandas and isinstance(data, pandas.DataFrame)):
        refuse_repeats(map(str, data), "column names")
        columns = [as_series(values, str(name)) for name, values in data.items()]
        if len({len(column) for column in columns}) > 1:
            lengths = listing(f"{column.name} has {len(column)}" for column in columns)
            raise InputError(f"The columns differ in length: {lengths}.")
        indexes = {name: index_of(values) for name, values in data.items()}
        first = next((index for index in indexes.values() if index is not None), None)
        for name, index in indexes.items():
            refuse_misaligned(first, index, str(name))
        return replace(of_columns(columns), index=first)
    return Dataset(panel=Matrix(as_matrix(data)))


def as_matrix(data: Any) -> Any:
    """A 2-D numeric array, without a copy if it already is one."""
    if is_sparse(data) and data.ndim == 2:
        return as_sparse_columns(data)
    try:
        values = (
            np.ma.filled(data.astype(float), np.nan)
            if np.ma.isMaskedArray(data)
            else np.asarray(data)
        )
        if values.dtype.char not in "?bBhHiIlLqQfd" or not values.dtype.isnative:
            values = values.astype(float, casting="safe" if values.dtype.kind == "c" else "unsafe")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data is not an array of numbers ({error}). For text columns, pass a frame."
        ) from None
    if values.ndim != 2:
        raise InputError(
            "The data must be a Dataset, a path, a frame or a 2-D array of rows x variables, "
            f"not a {type(data).__name__} of shape {values.shape}."
        )
    return values
