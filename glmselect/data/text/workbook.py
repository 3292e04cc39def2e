"""The cells of a spreadsheet, spelled as they would be in a text file."""

import io
from typing import Any

from glmselect.data.text.grid import Grid
from glmselect.data.text.layout import from_rows
from glmselect.data.values import spell
from glmselect.errors import InputError, listing, unknown

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def from_workbook(name: str, content: bytes, wanted: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in book.sheet_names:
            raise unknown(f"sheet in {name}", wanted, book.sheet_names)
        sheets = [
            book.get_sheet_by_name(each, load_merged_cells=False)
            for each in ([wanted] if wanted else book.sheet_names)
        ]
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as a workbook: {error}.") from None
    filled: list[Any] = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if len(tables) > 1:
        titles = listing(sheet.name for sheet in tables)
        raise InputError(f"{name} has the sheets {titles}. Choose one with the option `sheet`.")
    rows = (list(map(spell, row)) for sheet in tables for row in sheet.iter_rows())
    return from_rows(name, enumerate(rows, 1))
