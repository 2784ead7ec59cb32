"""A table as LaTeX, in which users' names stay text."""

import re

from simdeck.experiments.report.tables import Rows, Table, Value

# Of a paper's column and page, and of an average character and the gap between two columns at `\small`.
_COLUMN_PT, _PAGE_PT = 234, 487
_CHARACTER_PT, _SMALL_CHARACTER_PT, _GAP_PT = 4.7, 3.4, 12
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
        # At the start of a row, these would be taken as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "(": "{(}",
    }
)


def latex(table: Table) -> str:
    """A `tabular` for `\\input`, which needs the package booktabs. Its caption is a comment."""
    rows, stacked = table.rows, _with_intervals_below(table.rows)
    if _width_pt(stacked) <= _COLUMN_PT < _width_pt(rows) or _width_pt(rows) > _PAGE_PT:
        rows = stacked
    # Beside their values, intervals have a column of their own, so that the values line up.
    paired = [
        any(isinstance(cell, Value) and cell.text and cell.interval for cell in each)
        for each in zip(*rows, strict=True)
    ]
    numeric = table.numeric_columns
    sides = ["r" if at in numeric else "l" for at in range(len(paired))]
    alignment = "".join(r"r@{\,}l" if is_pair else side for is_pair, side in zip(paired, sides, strict=True))
    headings, *body = (" & ".join(map(_cell, row, paired)) + r" \\" for row in rows)
    place = "table" if _width_pt(rows) <= _COLUMN_PT else "table*"
    lines = [
        rf"% `simdeck report` writes this file again. It needs booktabs, and at \small it suits a {place}.",
        rf"% \caption{{{escaped(table.full_caption)}}}",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        headings,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is."""
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_ESCAPES))


def printable(text: str) -> str:
    """Text on one line, without control characters."""
    return "".join(each if each.isprintable() else " " for each in text)


def _width_pt(rows: Rows) -> float:
    def width(cell: str | Value) -> float:
        if isinstance(cell, str):
            return _CHARACTER_PT * len(cell)
        return _CHARACTER_PT * len(cell.text) + _SMALL_CHARACTER_PT * len(cell.interval)

    return sum(max(map(width, column)) + _GAP_PT for column in zip(*rows, strict=True)) - _GAP_PT


def _with_intervals_below(rows: Rows) -> Rows:
    """A narrower table, with a row of intervals under each row of values."""
    both: Rows = []
    for row in rows:
        both.append([cell if isinstance(cell, str) else cell._replace(interval="") for cell in row])
        intervals = ["" if isinstance(cell, str) else cell.interval for cell in row]
        if any(intervals):
            both.append([Value("", each) for each in intervals])
    return both


def _cell(cell: str | Value, is_paired: bool) -> str:
    if isinstance(cell, str):
        return rf"\multicolumn{{2}}{{c}}{{{escaped(cell)}}}" if is_paired else escaped(cell)
    text, interval = (each.replace("-", "$-$") for each in (cell.text, cell.interval))
    text = rf"\textbf{{{text}}}" if cell.best else text
    interval = rf"{{\scriptsize {interval}}}" if interval else ""
    return f"{text} & {interval}" if is_paired else text + interval
