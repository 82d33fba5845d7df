"""Excel and OpenDocument workbooks."""

from dataclasses import replace
from functools import cache

import fastexcel
import polars as pl

from induce.core.errors import listing, shown, suggestion, warn
from induce.formats.layout import Row, find_layout, sample_rows, to_table
from induce.formats.source import Source
from induce.formats.table import Table


def _load(source: Source) -> tuple[pl.DataFrame, pl.DataFrame, str, bool]:
    """What `_grid` gives; the sheet; and whether there are others."""
    try:
        book = fastexcel.read_excel(source.data)
        sheet = _choose_sheet(book, source)
        grid, stored = _grid(book, sheet, source)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise source.error(f"this is not a workbook, or it is damaged ({cause}).") from None
    return grid, stored, sheet, len(book.sheet_names) > 1


def workbook_text(source: Source) -> tuple[str, Source]:
    """The cells with tabs between them, and the source with its sheet settled."""
    grid, _, sheet, _ = _load(source)
    cells = grid.select(pl.all().str.replace_all(r"\s+", " "))
    text = cells.write_csv(separator="\t", include_header=False) if grid.width else ""
    return text, replace(source, reading=source.reading | {"sheet": sheet})


def read_workbook(source: Source) -> Table:
    grid, stored, sheet, among_others = _load(source)
    if among_others:
        source = replace(source, name=f"{source.name}, sheet {shown(sheet)}")
    sample: list[Row] = [
        [(c or "").strip() for c in row] for row in grid.head(sample_rows(source)).rows()
    ]
    layout = find_layout(sample, source)
    return to_table(grid[layout.first_row :], layout, source, stored=stored[layout.first_row :])


def _choose_sheet(book: fastexcel.ExcelReader, source: Source) -> str:
    names, option = book.sheet_names, "--test-sheet" if source.purpose == "test" else "--sheet"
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
            f"it has the sheets {listing(rivals or names)}. Choose one with {option}."
        )
    if sum(map(bool, cells.values())) > 1:
        warn(f"{source.name}: read the largest sheet, {shown(largest)}. {option} chooses another.")
    return largest


def _grid(
    book: fastexcel.ExcelReader, sheet: str, source: Source
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every cell as text; and the cells that are numbers, which the reader rounds as text."""

    @cache
    def load(dtype: fastexcel.DType) -> pl.DataFrame:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    texts = load("string")
    # Text such as 1.200 is loaded as a float too. That matters only where commas may be decimal.
    commas = source.reading.get("decimal") == "," or any(
        text.str.contains("[0-9],[0-9]").any() for text in texts
    )
    columns, stored = [], []
    for j, (text, exact) in enumerate(zip(texts, load("float"), strict=True)):
        near = text.cast(pl.Float64, strict=False)
        is_number = (load("boolean").to_series(j) if commas else exact).is_not_null()
        stored.append(exact.set(~is_number | near.is_null(), None))
        cells = exact.cast(pl.String).zip_with((near != exact).fill_null(False), text)
        years = text.filter(near.is_null()).str.extract(r"^([0-9]{4})-..-.. ..:").drop_nulls()
        if len(years) and (years <= "1900").all():  # times, shown as days from the calendar's start
            cells = _clock(load("duration").to_series(j)).fill_null(cells)
        columns.append(cells.alias(text.name))
    return pl.DataFrame(columns), pl.DataFrame(stored)


def _clock(spans: pl.Series) -> pl.Series:
    milliseconds = spans.dt.total_milliseconds()
    rest = (milliseconds % 3_600_000 * 1_000_000).cast(pl.Time).dt.to_string(":%M:%S%.f")
    return (milliseconds // 3_600_000).cast(pl.String) + rest
