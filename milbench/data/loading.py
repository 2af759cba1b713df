"""`load`: a data set from a registered name, a generator, a path or a DataFrame."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from milbench.arrays import Array
from milbench.data.bag_features import bag_features
from milbench.data.columns import feature_positions
from milbench.data.dataset import Dataset, as_groups
from milbench.data.labelling import options_may_follow
from milbench.data.places import located
from milbench.errors import InputError, suggestion
from milbench.hookspecs import Reader
from milbench.parameters import parse_spec
from milbench.registry import DATA_KINDS, Plugins, Registry, registry_for, resolve

GENERATOR_DEFAULTS = {"bags": 200, "seed": 0}
TARGET_OPTIONS = ("task", "positive", "threshold", "order", "unlabelled")
COMMON_OPTIONS = (*TARGET_OPTIONS, "impute", "ignore", "keep", "copies", "labelled")
SPLIT_OPTIONS = ("group", "splits")
COLUMNS_OF_EITHER_TABLE = ("bag", "group")


def load(source: Any, /, *, plugins: Plugins = (), **options: Any) -> Dataset:
    """Load a registered data set, draw from a generator, or read a file, a folder or a DataFrame.

    Options may also follow the name, as in `"boxes:dims=5"`. `plugins` names plugin files. A folder of
    data comes before a registered name. Every source, a `Dataset` too, takes these beside its own:

    task, positive, threshold, order, unlabelled : what the labels mean, as for `Dataset`.
    labels : a table with the bags' labels, or a list of tables that are joined to each other.
    group : the column that holds each bag's patient or other group, or False for no groups.
    splits : False to set the data's own splits aside.
    impute : "mean" or "median" allows missing values, and fills them inside each training fold.
    ignore : features to drop.
    keep : features that may stay although they repeat the label.
    copies : "drop" or "keep" the training bags of a given split that are copies of its test bags.
    labelled : False for bags that are only to be scored.
    """
    return locate(source, registry_for(plugins), options).load()


@dataclass(frozen=True)
class Source:
    """What gives a data set, and the options that the user gave it."""

    owner: str
    function: Callable[..., Any]
    options: dict[str, Any]
    reader: str | None = None
    name: str | None = None
    plugins: Plugins = ()
    path: Path | None = None

    def load(self, **defaults: Any) -> Dataset:
        """The common options that the function does not name are applied to its result."""
        options = defaults | self.options
        if options.get("labels") is not None and "labels" not in _parameters(self.function):
            return self._labelled_by_tables(options)
        named = _parameters(self.function)
        later = {key: options[key] for key in COMMON_OPTIONS if key in options and key not in named}
        splitting = {key: options[key] for key in SPLIT_OPTIONS if key in options and key not in named}
        self._refuse_unknown(options)
        with options_may_follow():
            data = self.function(**{key: options[key] for key in options if key not in later | splitting})
        if not isinstance(data, Dataset):
            raise InputError(f"Loading {self.owner} gave {type(data).__name__} and not a Dataset.")
        with located(self.owner):
            data = _regrouped(data.adjusted(**later, plugins=self.plugins), **splitting)
        data.name = self.name or data.name
        data.reader, data.path = self.reader or data.reader, self.path or data.path
        data.options = data.options | (options if self.reader else later | splitting)
        return data

    def takes(self, option: str) -> bool:
        return option in (*COMMON_OPTIONS, *SPLIT_OPTIONS) or _takes(self.function, option)

    def _refuse_unknown(self, options: Mapping[str, Any]) -> None:
        for key in options:
            if not self.takes(key):
                hint = suggestion(key, [*_parameters(self.function), *COMMON_OPTIONS, "labels"])
                raise InputError(f'{self.owner} has no parameter "{key}". {hint}')

    def _labelled_by_tables(self, options: dict[str, Any]) -> Dataset:
        """Read the bags without labels, and take those from the tables that `labels=` names."""
        readers = [
            reader for _, reader in readers_by_priority(registry_for(self.plugins)) if reader.join_labels
        ]
        if not readers:
            raise InputError(f"{self.owner}: labels= needs a reader of label tables, and none is installed.")
        join = resolve(readers[0].join_labels)
        named = _parameters(self.function)
        for_join = {key: value for key, value in options.items() if _takes(join, key)}
        later = {key: options[key] for key in (*TARGET_OPTIONS, "labelled") if key in options}
        own = {key: value for key, value in options.items() if key not in for_join | later}
        own |= {key: options[key] for key in COLUMNS_OF_EITHER_TABLE if key in options and key in named}
        # Instance labels are read only along with labels, and stand in for those.
        data = replace(self, options=own | {"labelled": "instance_label" in own}).load()
        with options_may_follow():
            joined: Dataset = join(data, **for_join)
        # What the reader found out, such as svmlight's first index, holds for new files too.
        found = {key: value for key, value in data.options.items() if key != "labelled"}
        with located(self.owner):
            data = joined.adjusted(**later, plugins=self.plugins)
        data.options = found | options
        return data


def _regrouped(data: Dataset, group: Any = None, splits: Any = None) -> Dataset:
    """`group=` and `splits=false`, for a source that has no such options of its own."""
    if splits is False:
        data.splits = None
    elif splits is not None and splits is not True:
        raise InputError("splits= can only be false here. To read split files, pass labels=FILE as well.")
    if group is False:
        data.groups = None
    elif group is not None and data.is_labelled:
        if group in data.bag_data:
            values = data.bag_data[group].to_numpy()
        else:
            values = _bag_feature(data, group)
            data = data.adjusted(ignore=group)
        data.groups = as_groups(values)
    return data


def _bag_feature(data: Dataset, name: Any) -> Array:
    features = np.array(feature_positions("group", name, data.feature_names, data.bags.n_features))
    constant, values = bag_features(data.bags, features)
    if len(constant) != 1:
        raise InputError(f"group={name} must name one column that has one value throughout each bag.")
    return values[:, 0]


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def _takes(function: Callable[..., Any], option: str) -> bool:
    named = _parameters(function)
    return option in named or any(parameter.kind is parameter.VAR_KEYWORD for parameter in named.values())


def locate(
    source: Any, registry: Registry, options: dict[str, Any], earlier: Mapping[str, Any] | None = None
) -> Source:
    """The first half of `load`: nothing is read yet.

    `earlier` holds the options that a file of the same kind was read with. They help to choose the reader.
    """
    return replace(_located(source, registry, options, dict(earlier or {})), plugins=registry.files)


def _located(source: Any, registry: Registry, options: dict[str, Any], earlier: dict[str, Any]) -> Source:
    if isinstance(source, Dataset):
        return Source(source.name, lambda: source, options)
    if not isinstance(source, str | PathLike):
        return _reading(f"The {type(source).__name__}", source, registry, options, earlier)
    name, written = parse_spec(source) if isinstance(source, str) else (fspath(source), {})
    options = written | options
    path = Path(name).expanduser()
    entry = registry.find(name, *DATA_KINDS) if isinstance(source, str) else None
    if entry is None and name and path.exists():
        return _reading(str(path), path, registry, options, earlier)
    if entry is None and (path.suffix or len(path.parts) > 1 or not isinstance(source, str)):
        hint = suggestion(path.name, (neighbour.name for neighbour in path.parent.glob("*")))
        raise InputError(f"{path} does not exist.{f' {hint}' if hint.endswith('?') else ''}")
    entry = registry.get(name, *DATA_KINDS)
    defaults = GENERATOR_DEFAULTS if entry.kind == "generator" else {}
    registered = Source(name, entry.load(), defaults | options, name=name)
    if path.is_dir() and any(reader.recognises(path) for _, reader in readers_by_priority(registry)):
        # A user's own folder may be called "slides". Only an option of the generator's says otherwise.
        folder = _reading(str(path), path, registry, options, earlier)
        if not any(registered.takes(key) and not folder.takes(key) for key in options):
            return folder
    return registered


def readers_by_priority(registry: Registry) -> list[tuple[str, Reader]]:
    """Each with its name, from the highest priority to the lowest."""
    readers = [(entry.name, entry.load()) for entry in registry.entries("reader") if not entry.missing]
    return sorted(readers, key=lambda pair: -pair[1].priority)


def _reading(
    owner: str, source: Any, registry: Registry, options: dict[str, Any], earlier: dict[str, Any]
) -> Source:
    for name, reader in readers_by_priority(registry):
        accepted = reader.accepts is not None and reader.accepts(source, earlier | options)
        if accepted or (isinstance(source, Path) and reader.recognises(source)):
            path = source if isinstance(source, Path) else None
            return Source(owner, partial(resolve(reader.read), source), options, name, path=path)
    if isinstance(source, Path):
        raise InputError(f"{source} is in no format that milbench knows. `milbench list` shows the readers.")
    raise InputError(
        f"A {type(source).__name__} cannot be loaded. Give a name, a path or a DataFrame; "
        "for arrays, call milbench.Dataset(bags, labels)."
    )
