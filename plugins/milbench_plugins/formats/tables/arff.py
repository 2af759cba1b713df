"""Weka's ARFF and KEEL's variant of it, as a table with a row per instance."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from milbench import InputError
from milbench.toolkit import Floats, Matrix, dense, label_key, offsets_of
from milbench_plugins.formats.tables.arff_rows import BadRow, parse_rows
from milbench_plugins.formats.tables.arff_syntax import (
    EXTRAS_MARK,
    Attribute,
    Header,
    Lines,
    read_header,
    without_comment,
)
from milbench_plugins.formats.tables.coded import Coded
from milbench_plugins.formats.tables.features import dense_if_narrow
from milbench_plugins.formats.tables.header import Heading
from milbench_plugins.formats.tables.table import Kind, Table
from milbench_plugins.formats.text_files import lines_of
from milbench_plugins.formats.usual_names import is_label_name

MOST_LEVELS = 100
"""A nominal attribute with more values than this is taken for text: it names things."""
HEAD_ROWS = 30
FEWEST_UNLISTED_LABELS = 3


class ArffTable(Table):
    """In a relational file, each row has its instance's attributes and then its bag's."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.source = str(path)
        lines = ((number, line.strip()) for number, line in enumerate(lines_of(path, encoding), 1))
        header = read_header(self.source, lines)
        self._lines: list[int] = []
        self._sizes: list[int] = []
        self._extras: dict[int, str] = {}
        self._attributes, self._outer = header.attributes, np.empty((0, 0))
        self._matrix = self._parse(header.attributes, self._data(lines))
        if not self._lines:
            raise InputError(f"{path} has no rows below @data.")
        kinds = [attribute.kind for attribute in header.attributes]
        if "relational" in kinds:
            self._unfold(kinds.index("relational"))
        else:
            self.customary = {"bag": 0} | ({"label": len(kinds) - 1} if kinds[-1] == "nominal" else {})
        self.heading = Heading([attribute.name for attribute in self._attributes], 0, True, [])
        self._follow_keel_lists(header)
        self.labels = self.labels or self._labels_in_xml(path) or self._closing_labels(header)
        self._head = dense(self._matrix[:HEAD_ROWS])

    def _data(self, lines: Lines) -> Iterator[str]:
        for number, line in lines:
            if line.startswith(EXTRAS_MARK):
                self._extras[len(self._lines)] = line.removeprefix(EXTRAS_MARK)
            elif line := without_comment(line):
                self._lines.append(number)
                yield line

    def _parse(self, attributes: Sequence[Attribute], rows: Iterable[str]) -> Matrix:
        try:
            return parse_rows(attributes, rows)
        except BadRow as bad:
            place = f"{self.source}, {self.place(bad.row)}"
            if bad.column is not None and bad.column < len(attributes):
                place += f', column "{attributes[bad.column].name}"'
            elif bad.column is not None:
                place += f", column {bad.column + 1}"
            raise InputError(f"{place}: {bad.problem}") from None

    def _unfold(self, position: int) -> None:
        """From a row per bag to a row per instance."""
        outer, attributes = dense(self._matrix), list(self._attributes)
        relational = attributes.pop(position)
        texts = list(relational.levels)
        bags = [texts[int(code)].strip() for code in np.nan_to_num(outer[:, position])]
        if "" in bags or not relational.inner:
            place = self.place(bags.index("") if "" in bags else 0)
            raise InputError(
                f'{self.source}, {place}, column "{relational.name}": '
                "the bag is empty. Every bag needs an instance with attributes: remove the line."
            )
        self._matrix = self._parse(relational.inner, self._instances(bags))
        self.owners = np.repeat(np.arange(len(bags)), self._sizes)
        outer, width = np.delete(outer, position, axis=1), len(relational.inner)
        if position == 0:
            attributes.insert(0, Attribute("bag", "numeric"))
            outer = np.column_stack([np.arange(1, len(bags) + 1), outer])
        self.declared = {"bag": width}
        if len(attributes) > max(position, 1):
            self.declared |= {"label": width + len(attributes) - 1}
        extra_attributes, extra_columns = self._read_extras()
        self._attributes = [*relational.inner, *attributes, *extra_attributes]
        self._outer = np.column_stack([outer[self.owners], *extra_columns])

    def _instances(self, bags: list[str]) -> Iterator[str]:
        for bag in bags:
            rows = list(filter(None, map(str.strip, bag.split("\n"))))
            self._sizes.append(len(rows))
            yield from rows

    def _read_extras(self) -> tuple[list[Attribute], list[list[int]]]:
        """What `milbench convert` keeps in a comment above each bag, since Weka has no place for it."""
        attributes: dict[str, Attribute] = {}
        columns: dict[str, list[int]] = {}
        for bag, size in enumerate(self._sizes if self._extras else ()):
            try:
                extras = json.loads(self._extras[bag])
                for name in columns or extras:
                    levels = attributes.setdefault(name, Attribute(name, "string")).levels
                    cells = np.broadcast_to(extras[name], size).astype(str).tolist()
                    columns.setdefault(name, []).extend(
                        levels.setdefault(cell, len(levels)) for cell in cells
                    )
            except (LookupError, TypeError, ValueError):
                raise InputError(
                    f'{self.source}, line {self._lines[bag]}: the "{EXTRAS_MARK.strip()}" comment above this '
                    "bag is missing or does not fit it. Correct it, or remove all such comments."
                ) from None
        return list(attributes.values()), list(columns.values())

    def _follow_keel_lists(self, header: Header) -> None:
        names = [name.casefold() for name in self.heading.names]
        outputs = [column for column, name in enumerate(names) if name in header.outputs]
        if len(outputs) == 1:
            self.declared = {**self.declared, "label": outputs[0]}
        self.labels = outputs
        if header.inputs and self.owners is None and header.inputs <= set(names):
            self.excluded = {n: "not in @inputs" for n, name in enumerate(names) if name not in header.inputs}

    def _labels_in_xml(self, path: Path) -> list[int]:
        """Mulan and the MIML library list a file's labels in an XML file of the same name."""
        listing = path.with_name(path.name.removesuffix(".gz")).with_suffix(".xml")
        if not listing.is_file():
            return []
        try:
            listed = [label.get("name", "") for label in ElementTree.parse(listing).iterfind(".//{*}label")]
        except ElementTree.ParseError as error:
            raise InputError(f"{listing} is damaged ({error}). Copy it again, or move it away.") from None
        for name in listed:
            if name not in self.heading.names:
                raise InputError(f'{listing} lists the label "{name}", which {path.name} lacks. Correct it.')
        return sorted(map(self.heading.names.index, listed))

    def _closing_labels(self, header: Header) -> list[int]:
        """With no such list, a run of attributes of 0 and 1 after the bag is taken for several labels."""
        attributes = header.attributes
        closing = list(takewhile(lambda attribute: _as_numbers(attribute) == [0, 1], reversed(attributes)))
        if self.owners is None or len(closing) < FEWEST_UNLISTED_LABELS or is_label_name(attributes[-1].name):
            return []
        last = self.declared["label"]
        return list(range(last - len(closing) + 1, last + 1))

    def place(self, row: int) -> str:
        if not self._sizes:
            return f"line {self._lines[row]}"
        offsets = offsets_of(self._sizes)
        bag = int(np.searchsorted(offsets, row, side="right")) - 1
        return f"line {self._lines[bag]}, instance {row - offsets[bag] + 1}"

    def cell(self, row: int, column: int) -> str:
        if self.owners is None or column < self._matrix.shape[1]:
            return super().cell(row, column)
        return f"{self.source}, line {self._lines[self.owners[row]]}, {self.title(column)}"

    def kind(self, column: int) -> Kind:
        attribute = self._attributes[column]
        few = attribute.declared <= min(MOST_LEVELS, max(self._matrix.shape[0] - 1, 3))
        return "numbers" if attribute.kind == "numeric" or (attribute.kind == "nominal" and few) else "text"

    def first_numbers(self, column: int) -> Floats:
        inner = self._head.shape[1]
        if self._attributes[column].kind != "numeric":
            return np.empty(0)
        return self._head[:, column] if column < inner else self._outer[:HEAD_ROWS, column - inner]

    def _values(self, column: int) -> Floats:
        inner = self._matrix.shape[1]
        return dense(self._matrix[:, [column]])[:, 0] if column < inner else self._outer[:, column - inner]

    def feature_names(self, column: int) -> list[str]:
        (name,), attribute = super().feature_names(column), self._attributes[column]
        levels = list(attribute.levels)[: attribute.declared]
        if attribute.kind != "nominal" or _as_numbers(attribute) is not None:
            return [name]
        return [f"{name}={level}" for level in (levels[1:] if len(levels) == 2 else levels)]

    def read(self, features: Sequence[int], others: Sequence[int]) -> tuple[Matrix, dict[int, Coded]]:
        label = self.declared.get("label", self.customary.get("label"))
        for column in others:
            if column == label or column in self.labels:
                self._refuse_undeclared(column)
        for column in features:
            if self._attributes[column].kind == "string":
                raise self.error(
                    0, column, "this is text, and a feature needs numbers. Leave it out of keep=."
                )
            self._refuse_undeclared(column)
        parts = []
        for as_stored, run in groupby(features, self._is_stored_as_feature):
            columns = list(run)
            if not as_stored:
                parts += [self._encoded(column) for column in columns]
            elif len(columns) == self._matrix.shape[1]:
                parts.append(self._matrix)
            else:
                parts.append(self._matrix[:, columns])
        instances = dense_if_narrow(_side_by_side(parts or [np.empty((0, 0))]))
        return instances, {column: self._coded(column) for column in others}

    def _refuse_undeclared(self, column: int) -> None:
        attribute = self._attributes[column]
        if attribute.kind == "nominal" and len(attribute.levels) > attribute.declared:
            row = int(np.argmax(self._values(column) == attribute.declared))
            value = list(attribute.levels)[attribute.declared]
            problem = f'"{value}" is not among the values that the header declares. Correct one or the other.'
            raise self.error(row, column, problem)

    def _is_stored_as_feature(self, column: int) -> bool:
        attribute = self._attributes[column]
        return column < self._matrix.shape[1] and (
            attribute.kind == "numeric" or _as_numbers(attribute) == [0, 1]
        )

    def _encoded(self, column: int) -> Floats:
        """A column per level; one in all for two levels, which keep their values if they are numbers."""
        attribute, codes = self._attributes[column], self._values(column)
        if attribute.kind == "numeric":
            return codes[:, None]
        numbers, count = _as_numbers(attribute), attribute.declared
        table = np.eye(count)[:, int(count == 2) :] if numbers is None else np.array(numbers)[:, None]
        with_missing = np.vstack([table, np.full(table.shape[1], np.nan)])
        return with_missing[np.nan_to_num(codes, nan=count).astype(int)]  # type: ignore[no-any-return]

    def _coded(self, column: int) -> Coded:
        attribute = self._attributes[column]
        coded = Coded.of(pa.array(self._values(column), from_pandas=True))
        if attribute.kind == "numeric":
            return coded
        levels = list(attribute.levels)
        return Coded(coded.codes, ["" if code == "" else levels[code] for code in coded.values])


def _as_numbers(attribute: Attribute) -> list[float] | None:
    keys = [label_key(level) for level in list(attribute.levels)[: attribute.declared]]
    numbers = [key for key in keys if isinstance(key, float)]
    return numbers if len(keys) == len(numbers) <= 2 else None


def _side_by_side(parts: list[Matrix]) -> Matrix:
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.hstack(parts)
    from scipy import sparse

    return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
