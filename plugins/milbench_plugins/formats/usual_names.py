"""What a table's columns are usually called. Readers look for these names, and writers keep clear of them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise, product

FEATURE_PREFIX = "feature:"
COORDINATE_PREFIX = "coordinate:"
BAG_DATA_PREFIX = "bag_data:"
"""Before a column's name, each of these says what the column is, whatever it is called."""

FEWEST_COUNTED_ROWS = 10

_ID_ENDINGS = ("", "s", "id", "ids", "name", "no", "nr", "num", "number", "index", "idx", "key")


def _ids(nouns: str) -> frozenset[str]:
    return frozenset(noun + ending for noun, ending in product(nouns.split(), _ID_ENDINGS))


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _joined(firsts: str, seconds: str) -> frozenset[str]:
    return frozenset(first + second for first, second in product(firsts.split(), seconds.split()))


_PEOPLE = _ids("patient case subject donor participant") | _words(
    "bcrpatientbarcode patientbarcode casesubmitterid"  # TCGA's
)
_INSTANCES = "instance inst conformer conformation conf pose patch tile"
USUAL_NAMES: dict[str, tuple[frozenset[str], ...]] = {
    # Of two columns, the one whose name is in an earlier set has the role.
    "bag": (
        _ids("bag"),
        _ids("molecule mol compound cmpd ligand slide wsi image img document doc video recording"),
        _PEOPLE | _ids("sample"),
        _words("id name"),
    ),
    "label": (
        _words("baglabel baglabels bagclass bagclasslabel"),
        _words("label labels class classlabel target activity active isactive outcome diagnosis"),
        _words("y"),
    ),
    "group": (_ids("group") | _PEOPLE | _ids("scaffold murckoscaffold"),),
    "instance_id": (_ids(_INSTANCES) | _joined("fragment segment region", "id name"),),
    "instance_label": (_joined("instance inst patch tile", "label labels class classlabel"),),
    # What `convert` writes beside labels that do not say what they mean.
    "positive": (_words("positiveclass"),),
    "task": (_words("labeltask"),),
    "rank": (_words("labelrank"),),
}
LIKE_A_LABEL = "named like a label"
_ROLE_NAMES = frozenset[str]().union(*(names for tiers in USUAL_NAMES.values() for names in tiers))
_LABEL_NAMES = frozenset[str]().union(
    *USUAL_NAMES["label"][:2],
    *USUAL_NAMES["instance_label"],
    _joined(f"{_INSTANCES} fragment segment", "label"),
)
_ID_NAMES = (
    frozenset[str]().union(*USUAL_NAMES["bag"], *USUAL_NAMES["group"], *USUAL_NAMES["instance_id"])
    | _ids("row record serial fold split")
    | _words("index idx level0 no nr smiles inchi inchikey kfold cvfold")
)
_SLIDE_NAMES = _ids("slide wsi patch tile")
_COORDINATE = re.compile(
    r"(?:coord|coordinate)s?([xyz012])|([xyz])(?:coord|coordinate)s?|(?:patch|tile)([xy])"
)
_AXES = {"x": 0, "y": 1, "z": 2, "0": 0, "1": 1, "2": 2}
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")


def without_prefix(name: str) -> str:
    prefix, colon, rest = name.partition(":")
    return rest if prefix + colon in (FEATURE_PREFIX, COORDINATE_PREFIX, BAG_DATA_PREFIX) else name


@lru_cache(1 << 16)
def bare_name(name: str) -> str:
    """What is left of a name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_usual_name(name: str) -> bool:
    return bare_name(name) in _ROLE_NAMES


def is_bag_name(name: str) -> bool:
    """True for names that are hardly ever a value, as "case" or "active" may be."""
    return any(bare_name(name) in names for names in USUAL_NAMES["bag"][:2])


def is_label_name(name: str) -> bool:
    return bare_name(name) in _LABEL_NAMES


def is_id_name(name: str) -> bool:
    """True for `conformer_id`, `ConfID` and pandas' unnamed index; false for `lipid` and `wiener_index`."""
    key = bare_name(name)
    unnamed = re.fullmatch(r"(unnamed\d+)?", key) is not None
    return unnamed or key in _ID_NAMES or _last_word(name) in ("id", "ids", "cid", "uid", "idx")


def is_slide_name(name: str) -> bool:
    return bare_name(name) in _SLIDE_NAMES


def coordinate_axis(name: str, is_slide: bool = False) -> int | None:
    """0 for `coord_x` or `tile_x`, 1 for `y_coord`; and, in a table of slides, for a bare `x` and `y`."""
    if name != without_prefix(name):
        return None
    if match := _COORDINATE.fullmatch(key := bare_name(name)):
        return _AXES["".join(match.groups(""))]
    return _AXES[key] if is_slide and key in ("x", "y") else None


def usual_coordinates(features: Mapping[int, str], is_slide: bool) -> list[int]:
    """Among some named columns, those of x, y and perhaps z; unless no feature would be left."""
    by_axis: dict[int, int] = {}
    for column, name in features.items():
        if (axis := coordinate_axis(name, is_slide)) is not None:
            by_axis.setdefault(axis, column)
    are_whole_set = {0, 1} <= set(by_axis) and len(by_axis) < len(features)
    return [by_axis[axis] for axis in sorted(by_axis)] if are_whole_set else []


def is_numbered_name(name: str) -> bool:
    return name[-1:].isdigit()


def first_word(name: str) -> str:
    return "".join(_WORD.findall(name)[:1]).lower()


def _last_word(name: str) -> str:
    return "".join(_WORD.findall(name)[-1:]).lower()


def counts_rows(values: Iterable[float]) -> bool:
    count = 1
    for value, following in pairwise(values):
        if following != value + 1 or value % 1:
            return False
        count += 1
    return count >= FEWEST_COUNTED_ROWS


def why_no_feature(name: str, values: Iterable[float]) -> str | None:
    """Why a column of numbers, which starts with `values`, would leak or mislead as a feature."""
    if is_label_name(name):
        return LIKE_A_LABEL
    if _last_word(name) in ("date", "datetime", "timestamp"):
        return "a date"
    if is_id_name(name):
        has_fractions = any(float(value) % 1 > 0 for value in values)
        return None if has_fractions else "an id" if bare_name(name) else "an unnamed index"
    named_like_a_feature = len(name) == 1 or is_numbered_name(name)
    return "counts the rows" if not named_like_a_feature and counts_rows(values) else None
