"""The reader of molecules."""

from pathlib import Path
from typing import Any

import numpy as np

from milbench import Bags, Dataset
from milbench.toolkit import Range, check_value, counted, need_module, offsets_of
from milbench_plugins.formats.folders.companions import given_label_tables
from milbench_plugins.formats.folders.joining import joined
from milbench_plugins.formats.folders.labelling import (
    LabelOptions,
    about_bags,
    column_roles,
    read_label_tables,
)
from milbench_plugins.formats.folders.small_tables import Column, SmallTable
from milbench_plugins.formats.options import listed_items, with_options
from milbench_plugins.molecules.table import molecule_rows, name_column, read_table, smiles_column


@with_options
def read_molecules(
    source: Any,
    options: LabelOptions,
    *,
    smiles: str | None = None,
    instances: str = "fragments",
    conformers: int = 10,
    seed: int = 0,
    invalid: str | None = None,
    ignore: Any = None,
    labelled: bool = True,
) -> Dataset:
    """A .smi file, or with smiles=COLUMN any table of SMILES, as bags of fragments or conformers.

    `conformers` is the most for one molecule, and `seed` fixes them. `invalid=drop` leaves out the rows that
    RDKit cannot use. `bag` names the molecules. They are grouped by scaffold unless the table has a split.
    """
    name, folder = (source.stem, source.parent) if isinstance(source, Path) else ("data", None)
    need_module("rdkit", "Reading molecules", '".[chem]"')
    check_value(name, "instances", instances, "fragments", "conformers")
    check_value(name, "conformers", conformers, Range(1, 1000, whole=True))
    check_value(name, "seed", seed, Range(0, 1_000_000, whole=True))
    check_value(name, "invalid", invalid, "drop", None)
    from milbench_plugins.molecules import batches, chemistry

    named = [smiles, *options.names]
    others = read_label_tables(given_label_tables(options.labels, folder), named)
    table, notes = joined(read_table(source, named), others.tables)
    table, ignored_features = _without_ignored(table, ignore)
    structures = smiles_column(table, smiles, labelled)
    names = name_column(table, options.bag, labelled) or structures

    def about_molecules(faults: list[str]) -> dict[str, Any]:
        if invalid is None or all(faults):
            _refuse_faults(structures, faults)
        rows = molecule_rows(table, structures, names, [row for row, fault in enumerate(faults) if not fault])
        return about_bags(rows, options, folder, others.split_files, labelled, table if any(faults) else None)

    if instances == "conformers":  # They take long, so any slip in the table is named first.
        about_molecules([chemistry.fault_in(text) for text in structures.cells])
    described = batches.describe(structures.cells, chemistry.Recipe(instances, conformers, seed))
    about, usable = about_molecules(described.faults.tolist()), described.sizes > 0
    about["notes"] = _notes(instances, structures, usable) + notes + about["notes"]
    if options.group is None and "groups" not in about and not about.get("splits"):
        about["groups"] = described.scaffolds[usable]
        about["notes"].append("Groups: Bemis–Murcko scaffolds.")
    data = Dataset(
        Bags(described.instances, offsets_of(described.sizes[usable])),
        name=name,
        feature_names=chemistry.FEATURE_NAMES[instances],
        instance_ids=described.instance_ids.astype(object),
        ignore=ignored_features,
        copies="drop",  # Stereoisomers have the same fragments, and a given split may part them.
        **about,
    )
    # A model reads new molecules with these, and takes no other column of theirs for the label.
    data.options = {"instances": instances}
    if labelled and options.label is None and options.time is None:
        every_row = molecule_rows(table, structures, names, range(len(usable)))
        data.options["label"] = column_roles(every_row, options)["labels"][0].name
    return data


def _without_ignored(table: SmallTable, ignore: Any) -> tuple[SmallTable, list[Any]]:
    """No column is a feature, but `ignore=` may name one all the same. What else it names are features."""
    names = listed_items(ignore, table.names)
    columns = [table.find("ignore", name) for name in names]
    features = [name for name, column in zip(names, columns, strict=True) if column is None]
    return SmallTable(table.title, [column for column in table.columns if column not in columns]), features


def _refuse_faults(structures: Column, faults: list[str]) -> None:
    if rows := [row for row, fault in enumerate(faults) if fault]:
        text = structures.cells[rows[0]]
        problem = f'"{text[:200]}" {faults[rows[0]]}' if text else "the SMILES is missing"
        others = f" So it is with {counted(len(rows) - 1, 'other row')}." if len(rows) > 1 else ""
        way_out = "Name the column with smiles=" if all(faults) else "Correct it, or pass invalid=drop"
        raise structures.error(rows[0], f"{problem}.{others} {way_out}.")


def _notes(instances: str, structures: Column, usable: Any) -> list[str]:
    notes = [f'Bags: the {instances} of each molecule in the column "{structures.name}".']
    if invalid := int((~usable).sum()):
        first = structures.lines[np.argmin(usable)]
        notes.append(f"Left out {counted(invalid, 'invalid molecule')}; the first is at {first}.")
    if salts := sum("." in text for text in structures.cells):
        notes.append(f"SMILES with several parts, of which the largest is used: {salts:,}.")
    return notes
