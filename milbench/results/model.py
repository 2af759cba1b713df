"""A fitted learner with what it takes to use it on new bags, and the file that holds it.

The file is a line that says what it is, a line of JSON, and a pickle.
"""

import hashlib
import io
import json
import pickle
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from milbench.arrays import Array, Ints
from milbench.data.columns import are_numbered
from milbench.data.dataset import Dataset
from milbench.data.files import beginning, check_outputs, replacing
from milbench.data.identity import short_hash
from milbench.data.loading import TARGET_OPTIONS
from milbench.data.matching import Features
from milbench.errors import InputError
from milbench.registry import Plugins, Registry, registry_for
from milbench.results import pickling
from milbench.tasks.classification import CLASSIFICATION, median_cut
from milbench.tasks.labels import as_measurements

MAGIC = b"milbench model\n"
FORMAT = 2
SUFFIX = ".milbench"
NOT_CARRIED_OVER = frozenset(
    {*TARGET_OPTIONS, "labelled", "impute", "labels", "absent", "splits", "validation", "copies", "suffix"}
    | {"sheet", "header", "encoding", "separator", "decimal"}
)
"""Options that are about the labels, or about how one file was saved."""
COLUMN_OPTIONS = frozenset(
    {"bag", "label", "group", "instance_label", "instance_id", "time", "event", "censored"}
    | {"coordinates", "smiles", "features", "ignore", "keep"}
)
"""Options in which a number stands for a column."""
_HEADER_BYTES = 1 << 16


@dataclass(repr=False)
class Model:
    """What `fit` returns. `learner` was fitted on the task's targets: classes as 0..K-1, for `classes`."""

    learner: Any
    name: str
    classes: Array
    feature_names: list[str] | None
    n_features: int
    is_sparse: bool
    impute: str | None
    reader: str | None
    options: dict[str, Any]
    """Those that the training file was read with, and that hold for another file of its kind."""
    plugins: tuple[Path, ...]
    trained_on: str
    task: str = CLASSIFICATION.name
    label_rule: dict[str, Any] | None = None
    """With classes: keywords for a tiny `Dataset` whose labels mean what the training data's did."""
    fingerprints: Array | None = None
    """A hash of each training bag, so that scores on those bags are not taken for a test."""
    notes: tuple[str, ...] = ()
    """Sentences on which bags it was fitted on."""
    inputs: tuple[Path, ...] = ()
    """What it was made from, which `save` does not replace. The file does not hold these."""

    @classmethod
    def for_data(cls, name: str, data: Dataset, plugins: Iterable[Path] = ()) -> "Model":
        """All but the learner, for one that is to be fitted on bags of this data."""
        return cls(
            learner=None,
            name=name,
            classes=data.classes,
            feature_names=data.feature_names,
            n_features=data.bags.n_features,
            is_sparse=data.bags.is_sparse,
            impute=data.impute,
            reader=data.reader,
            options=_lasting_options(data),
            plugins=tuple(plugins),
            trained_on=f"one fold of {data.name}",
            task=data.task,
            label_rule=_label_rule(data) if data.rules.has_classes else None,
            fingerprints=data.fingerprints,
        )

    def holding(self, learner: Any, train: Ints | None = None) -> "Model":
        """With the learner, which was fitted on the bags at these positions, or else on all."""
        seen = self.fingerprints
        return replace(
            self, learner=learner, fingerprints=seen if train is None or seen is None else seen[train]
        )

    @property
    def features(self) -> Features:
        return Features("the model", self.feature_names, self.n_features, self.is_sparse)

    @property
    def names_digest(self) -> str:
        """A hash of how it reads new data and words its answers, which the data's own digest leaves out."""
        names = [self.classes.tolist(), self.feature_names, self.label_rule]
        return short_hash(repr([names, self.reader, sorted(self.options.items())]).encode())

    def to_bytes(self) -> bytes:
        """The file's content. It holds the learner, and so any training bags that this keeps."""
        pickled = io.BytesIO()
        try:
            states = pickling.dump(replace(self, plugins=(), inputs=()), pickled, registry_for())
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{self.name} cannot be saved: {error}. Leave that out of its state with __getstate__."
            ) from None
        header = {
            "format": FORMAT,
            "milbench": version("milbench"),
            "plugins": list(map(str, self.plugins)),
            "states": states,
            "sha256": hashlib.sha256(pickled.getbuffer()).hexdigest(),
        }
        return MAGIC + json.dumps(header, sort_keys=True).encode() + b"\n" + pickled.getbuffer()

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the model. Without `force`, it replaces no file but another model."""
        path = Path(path).expanduser()
        check_outputs([path], inputs=[self.inputs, self.plugins], force=force, is_own=is_model)
        with replacing(path) as draft:
            draft.write_bytes(self.to_bytes())

    def __repr__(self) -> str:
        return f"Model({self.name} on {self.trained_on})"


def is_model(path: Path) -> bool:
    return beginning(path).startswith(MAGIC)


def load_model(path: str | Path, *, plugins: Plugins = ()) -> Model:
    """Read a saved model. It is a pickle, which can run code: load only those that you trust.

    The plugin files that it was fitted with are imported again; `plugins` says where they are now.
    """
    with Path(path).expanduser().open("rb") as file:
        header = _checked_header(path, file)
        registry = _with_recorded(registry_for(plugins), [Path(name) for name in header["plugins"]])
        try:
            model: Model = pickling.load(file, header.get("states", {}), registry)
        except ImportError as error:
            files = f" ({', '.join(header['plugins'])})" if header["plugins"] else ""
            raise InputError(
                f"{path} needs code that is not here: {error}. Install the learner, or name its plugin "
                f"file{files} with --plugin."
            ) from None
        except InputError as error:
            raise InputError(f"{path} cannot be used: {error}") from None
        except Exception as error:  # Format 1 has no checksum, and a damaged pickle can raise anything.
            raise InputError(
                f"{path} is truncated or damaged ({error!r}). Copy it, or fit it, again."
            ) from error
    model.plugins = registry.files
    return model


def _checked_header(path: str | Path, file: io.BufferedReader) -> dict[str, Any]:
    """Leaves the file at the start of the pickle."""
    if file.read(len(MAGIC)) != MAGIC:
        raise InputError(f"{path} is not a milbench model. `milbench fit` makes one.")
    damaged = InputError(f"{path} is truncated or damaged. Copy it, or fit it, again.")
    try:
        header = dict(json.loads(file.readline(_HEADER_BYTES)))
        written, by, _ = int(header["format"]), header["milbench"], header["plugins"]
    except (ValueError, TypeError, KeyError):
        raise damaged from None
    if written > FORMAT:
        raise InputError(
            f"{path} has the model format {written}, from milbench {by}, and this one reads up to format "
            f"{FORMAT}. Upgrade milbench, or fit the model again."
        )
    start = file.tell()
    if written > 1 and hashlib.file_digest(file, "sha256").hexdigest() != header.get("sha256"):
        raise damaged
    file.seek(start)
    return header


def _with_recorded(registry: Registry, recorded: list[Path]) -> Registry:
    given = {file.stem for file in registry.files}
    others = [file for file in recorded if file.stem not in given and file.is_file()]
    return Registry([*registry.files, *others]) if others else registry


def _label_rule(data: Dataset) -> dict[str, Any]:
    labelling = data.labelling
    assert labelling is not None
    written, options = labelling.written, labelling.options
    if options.threshold is None:
        labels = list(dict.fromkeys(written.tolist()))
        unlabelled = "keep" if labelling.unlabelled == "keep" else None
        return {
            "labels": labels,
            "positive": options.positive,
            "order": options.order,
            "unlabelled": unlabelled,
        }
    values = as_measurements(written, "threshold=")
    cut = median_cut(values) if options.threshold == "median" else options.threshold
    return {"labels": [values.min(), values.max()], "threshold": cut}


def _lasting_options(data: Dataset) -> dict[str, Any]:
    """Those that hold for another file too. A table's column numbers do not: its label column may be gone."""

    def is_number(value: Any) -> bool:
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return any(str(item).strip().removeprefix("-").isdecimal() for item in items)

    dropped = set(NOT_CARRIED_OVER)
    if not are_numbered(data.feature_names):
        dropped |= {key for key in COLUMN_OPTIONS if is_number(data.options.get(key))}
    return {key: value for key, value in data.options.items() if key not in dropped}
