"""A table with a row for each molecule: its SMILES, and what the molecules are called."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from milbench import InputError
from milbench_plugins.formats.folders.bag_rows import BagRows
from milbench_plugins.formats.folders.small_tables import Column, SmallTable
from milbench_plugins.formats.folders.table_sources import read_small_table
from milbench_plugins.formats.text_files import lines_of
from milbench_plugins.formats.usual_names import USUAL_NAMES, bare_name

_MOLECULE_NAMES = frozenset({"moleculechemblid", "chemblid", "cid", "title"}).union(*USUAL_NAMES["bag"])


def read_table(source: Any, named: Sequence[Any]) -> SmallTable:
    if isinstance(source, Path) and source.suffix.lower() == ".smi":
        return _read_smi(source)
    return read_small_table(source, named)


def _read_smi(path: Path) -> SmallTable:
    """Each line has a SMILES and, after a space, perhaps a name."""
    lines = enumerate(lines_of(path), 1)
    words = {f"{path}, line {number}": line.split() for number, line in lines}
    rows = {place: row for place, row in words.items() if row and bare_name(row[0]) != "smiles"}
    if not rows:
        raise InputError(f"{path} holds no molecule. Give a SMILES on each line.")
    smiles = Column("smiles", [row[0] for row in rows.values()], list(rows))
    names = Column("name", [" ".join(row[1:]) for row in rows.values()], list(rows))
    return SmallTable(str(path), [smiles, names])


def smiles_column(table: SmallTable, smiles: str | None, labelled: bool) -> Column:
    """A table that is only to be scored may call the column by another name than the training table did."""
    usual = [column for column in table.columns if "smiles" in bare_name(column.name)]
    if smiles is None or (usual and not labelled and table.find("smiles", smiles) is None):
        return table.find("smiles", "smiles") or table.only("smiles", usual)
    return table.named("smiles", smiles)


def name_column(table: SmallTable, bag: str | None, labelled: bool) -> Column | None:
    if bag is not None and (labelled or table.find("bag", bag)):
        return table.named("bag", bag)
    usual = (column for column in table.columns if bare_name(column.name) in _MOLECULE_NAMES)
    return next((column for column in usual if 2 * len(set(column.cells) - {""}) > len(column.cells)), None)


def molecule_rows(table: SmallTable, structures: Column, names: Column, kept: Sequence[int]) -> BagRows:
    """Each of these rows is a bag. It goes by its name or else by its SMILES, and a repeat is numbered."""
    ids, seen = [], Counter[str]()
    for row in kept:
        id_ = names.cells[row] or structures.cells[row]
        seen[id_] += 1
        ids.append(id_ if seen[id_] == 1 else f"{id_} ({seen[id_]})")
    part = table.taken(kept)
    return BagRows(part, ids, ids, [part.columns[table.columns.index(c)] for c in (names, structures)])
