"""Finds the bag, slide or patient that a cell names, however the table spells it."""

import re
from collections.abc import Iterable
from functools import cached_property

from milbench.toolkit import name_key

_FILE_SUFFIX = re.compile(
    r"(\.(svs|tiff?|ndpi|mrxs|scn|vms|vmu|bif|czi|isyntax|dcm|png|jpe?g|wav|h5|hdf5|pth?|npy|csv))+$"
)
_WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0*)?")


class BagNames:
    """Where no id is spelt exactly so, letter case, a folder, a suffix and leading zeros do not count."""

    def __init__(self, ids: Iterable[str], title: str = "") -> None:
        """`title` is that of their column. In a SMILES, letter case and slashes do count."""
        self._exact = "smiles" in title.lower()
        self.ids = dict.fromkeys(id_ for id_ in ids if id_)

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        """None for a key that two ids share."""
        found: dict[str, str | None] = {}
        for id_ in self.ids:
            key = _loose_key(id_)
            found[key] = None if key in found else id_
        return found

    def find(self, cell: str) -> str | None:
        if cell in self.ids:
            return cell
        if self._exact:
            return None
        name = _without_folder(cell)
        stem, _, suffix = name.rpartition(".")
        # slide.svs names the bag "slide", but slide.2 does not.
        spellings = [name, stem] if suffix[:1].isalpha() else [name]
        for text in spellings:
            if text in self.ids:
                return text
        for text in dict.fromkeys((cell, *spellings)):
            if id_ := self._loose.get(_loose_key(text)):
                return id_
        return None

    def count_in(self, cells: Iterable[str]) -> int:
        """How many of the ids these cells name."""
        return len({self.find(cell) for cell in set(cells)} - {None})


def _without_folder(cell: str) -> str:
    return cell.replace("\\", "/").rpartition("/")[2]


def _loose_key(name: str) -> str:
    key = name_key(name)
    if _FILE_SUFFIX.search(key):
        key = _FILE_SUFFIX.sub("", _without_folder(key))
    # A spreadsheet turns 007 into 7, and pandas turns 7 into 7.0.
    number = _WHOLE_NUMBER.fullmatch(key)
    return number[1] if number else key
