"""Excel and OpenDocument workbooks."""

from dataclasses import replace

import fastexcel
import polars as pl

from induce.core.errors import listing, shown, suggestion, warn
from induce.formats.layout import SAMPLE_ROWS, Row, find_layout, to_table
from induce.formats.source import Source
from induce.formats.table import Table


def read_workbook(source: Source) -> Table:
    try:
        book = fastexcel.read_excel(source.data)
        sheet = _choose_sheet(book, source)
        grid = _grid(book, sheet)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise source.error(f"this is not a workbook, or it is damaged ({cause}).") from None
    if len(book.sheet_names) > 1:
        source = replace(source, name=f"{source.name}, sheet {shown(sheet)}")
    sample: list[Row] = [[(c or "").strip() for c in row] for row in grid.head(SAMPLE_ROWS).rows()]
    layout = find_layout(sample, source)
    return to_table(grid.slice(layout.first_row), layout, source)


def _choose_sheet(book: fastexcel.ExcelReader, source: Source) -> str:
    names = book.sheet_names
    if wanted := source.reading.get("sheet"):
        if not (alike := [name for name in names if name.casefold() == wanted.casefold()]):
            raise source.error(f"there is no sheet {shown(wanted)}. {suggestion(wanted, names)}")
        return alike[0]
    if len(names) == 1:
        return names[0]
    sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in names]
    cells = {s.name: s.width * s.height for s in sheets if s.visible == "visible"}
    largest = max(cells, key=cells.__getitem__, default=None)
    # Notes are small beside their table. A second table is a choice for the user to make.
    rivals = [
        name for name, size in cells.items() if 10 * size >= cells[largest or name] and size > 20
    ]
    if largest is None or len(rivals) > 1:
        raise source.error(
            f"it has the sheets {listing(rivals or names)}. Choose one with --sheet."
        )
    if sum(map(bool, cells.values())) > 1:
        warn(f"{source.name}: read the largest sheet, {shown(largest)}. --sheet chooses another.")
    return largest


def _grid(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    """Every cell as text. The reader rounds a number that it turns to text, so read those twice."""
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    floats = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, exact in zip(texts, floats, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
        columns.append(exact.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns)
