"""A table as LaTeX, in which users' names stay text."""

import re

from simdeck.experiments.report.tables import Table, Value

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
    headings, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in table.rows)
    alignment = "".join("r" if each in table.numeric_columns else "l" for each in range(len(table.rows[0])))
    lines = [
        r"% `simdeck report` writes this file again. It needs \usepackage{booktabs}.",
        rf"% \caption{{{escaped(table.full_caption)}}}",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        headings,
        r"\midrule",
        *rows,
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


def _cell(cell: str | Value) -> str:
    if isinstance(cell, str):
        return escaped(cell)
    text, interval = (each.replace("-", r"\textminus{}") for each in (cell.text, cell.interval))
    text = rf"\textbf{{{text}}}" if cell.best else text
    return rf"{text}\,{{\scriptsize {interval}}}" if interval else text
