"""Tables as LaTeX and as Markdown, in which a user's text stays text."""

import math
import re

from milbench.report.table import Cell, Table, one_line

_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
    }
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "–": "--"}
    | {
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }  # At the start of a row, these would be options of the \\ before it.
    | {"ε": r"$\varepsilon$", "δ": r"$\delta$", "γ": r"$\gamma$", "λ": r"$\lambda$", "→": r"$\to$"}
)
_LATEX_LINE = 110
"""So many characters still read well when they are shrunk to a page's width."""


def latex(table: Table) -> str:
    """A `tabular` that shrinks to fit the line. The note follows as a comment, for use in a caption."""
    parts = _folded(table)
    alignment = "".join("r" if numeric else "l" for numeric in table.numeric[: len(parts[0][0])])
    lines = [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
    ]
    for number, (headings, *rows) in enumerate(parts):
        lines += [r"\midrule" if number else r"\toprule", _latex_row(headings), r"\midrule"]
        lines += map(_latex_row, rows)
    lines += [r"\bottomrule", r"\end{tabular}}"]
    if table.note:
        lines.append(f"% {one_line(table.note).translate(_LATEX)}")
    return "\n".join(lines) + "\n"


def _latex_row(cells: list[Cell]) -> str:
    texts = [one_line(cell.text).translate(_LATEX) for cell in cells]
    marked = (rf"\textbf{{{t}}}" if cell.tone == "best" else t for cell, t in zip(cells, texts, strict=True))
    return " & ".join(marked) + r" \\"


def _folded(table: Table) -> list[list[list[Cell]]]:
    """Headings and rows. A wide table of numbers is cut into parts that each repeat the first column."""
    rows = [list(map(Cell, table.headings)), *table.rows]
    first, *others = (max(len(cell.text) for cell in column) + 2 for column in zip(*rows, strict=True))
    if not others or not all(table.numeric[1:]):
        return [rows]
    count = math.ceil(sum(others) / max(_LATEX_LINE - first, _LATEX_LINE / 2))
    step = math.ceil(len(others) / count)
    return [
        [[row[0], *row[start : start + step]] for row in rows] for start in range(1, len(others) + 1, step)
    ]


def markdown(table: Table) -> str:
    rows = [
        [markdown_text(heading) for heading in table.headings],
        ["--:" if numeric else "---" for numeric in table.numeric],
        *(
            [("**{}**" if c.tone == "best" else "{}").format(markdown_text(c.text)) for c in row]
            for row in table.rows
        ),
    ]
    note = f"\n{markdown_text(table.note)}\n" * bool(table.note)
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + note


def markdown_text(text: str) -> str:
    text = one_line(text).strip().replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", text)
