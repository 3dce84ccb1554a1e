"""CSV files as pandas DataFrames. Only this needs pandas."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from ._connection import Document
from ._files import Download
from ._schema import forms_at, is_text

if TYPE_CHECKING:
    import pandas

# What the server puts before text that a spreadsheet would run as a formula.
FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r])")

# pandas would also take text such as "NA" and "None" for a missing value.
MISSING = ["", "nan", "-nan"]


def read_table(download: Download, swept_kind: Document | None) -> pandas.DataFrame:
    """For a sweep, the kind's description tells which columns are text, even where that is all digits."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError(f"a table needs pandas: pip install pandas, or have job.save(folder) write {download.name}",
                          name="pandas") from error

    content = download.as_bytes()
    header = next(csv.reader(io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")))
    text_columns: dict[Hashable, type[str]] = {
        column: str for column in header if swept_kind and _holds_text(swept_kind, column)
    }
    table = pandas.read_csv(io.BytesIO(content), dtype=text_columns, keep_default_na=False, na_values=MISSING,
                            float_precision="round_trip", low_memory=False)
    for column in table.columns:
        if not pandas.api.types.is_numeric_dtype(table[column]):
            table[column] = table[column].map(_unguarded)
    return table.rename(columns=_unguarded)


def _holds_text(kind: Document, column: str) -> bool:
    path = column.split(".")
    forms = forms_at(kind["schema"], path[1:]) if path[0] == "spec" else forms_at(kind["result"], path)
    return is_text(forms)


def _unguarded(cell: Any) -> Any:
    return FORMULA_GUARD.sub("", cell) if isinstance(cell, str) else cell
