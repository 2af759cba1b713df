"""Bags with their labels, and all else that is known about them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from milbench.arrays import Array, Ints, read_only, run_positions
from milbench.data.bags import Bags, as_bags
from milbench.data.columns import feature_name, feature_positions, remaining_features
from milbench.data.identity import bag_fingerprints, bags_digest, digest_of, folded_names, split_units
from milbench.data.labelling import Labelling, options_are_final
from milbench.errors import InputError
from milbench.parameters import check_value
from milbench.phrases import counted
from milbench.registry import Plugins
from milbench.tasks.base import TargetOptions, Targets, Task
from milbench.tasks.classification import CLASSIFICATION

if TYPE_CHECKING:
    import pandas as pd

UNKNOWN = -1
"""In `instance_labels`, an instance whose label is not known."""


class Dataset:
    """A multiple-instance data set.

    Parameters
    ----------
    bags : `Bags`, a list of 2-D arrays, or one 3-D array.
    labels : one per bag, or None for bags that are only to be scored.
    groups : one per bag; bags of one group (a patient, a scaffold) stay on one side of every split.
    task : the kind of target, where the labels and the next options do not say it.
    positive : the positive class, where the labels do not say which it is.
    threshold : makes two classes of measurements; this value or more is positive. It may be "median".
    order : grades, from the lowest to the highest.
    events, censored : for survival times, true where the event was seen, or else where it was not.
    unlabelled : "drop" leaves out bags whose label is blank or "not known"; "keep" makes such words a class.
    instance_labels : 1 for a positive instance, NaN where not known; one array for all, or an array per bag.
    coordinates, instance_ids : a row, or a name, for each instance; in either of those two forms.
    bag_data : a table with a row for each bag (site, sex, ...). It never reaches a learner.
    concept : what a generator labelled the instances with.
    splits : the data's own (train, test) pairs of bag positions.
    impute : "mean" or "median" allows NaN, and fills it from the training bags of each fold.
    ignore : features to drop, by name or by number (1 is the first, -1 the last).
    keep : features that may stay although they give the label away.
    copies : where a given split trains on copies of its test bags, "drop" them from training or "keep" them.
    family : what it shares with other data sets that hold the same things, which count as one in a verdict.
    notes : sentences on how the data was read.
    """

    def __init__(
        self,
        bags: Any,
        labels: Any = None,
        name: str = "data",
        groups: Any = None,
        *,
        task: str | Task | None = None,
        positive: Any = None,
        threshold: float | str | None = None,
        order: Any = None,
        events: Any = None,
        censored: Any = None,
        unlabelled: str | None = None,
        instance_labels: Any = None,
        coordinates: Any = None,
        instance_ids: Any = None,
        bag_data: Any = None,
        bag_ids: Sequence[str] | None = None,
        feature_names: Sequence[str] | None = None,
        concept: Any = None,
        splits: Sequence[tuple[Any, Any]] | None = None,
        impute: str | None = None,
        ignore: Any = None,
        keep: Any = None,
        copies: str | None = None,
        family: str = "",
        credit: str = "",
        licence: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        check_value(name, "impute", impute, "mean", "median", None)
        self.name, self.concept, self.splits, self.impute = name, concept, splits, impute
        check_value(name, "copies", copies, "drop", "keep", None)
        self.copies, self.family = copies, family
        self.path: Path | None = None
        """The file or folder that it was read from."""
        self.credit, self.licence, self.notes = credit, licence, list(notes)
        self.bags = as_bags(bags)
        if coordinates is not None:
            self.bags = self.bags.with_side(coordinates=_as_coordinates(coordinates))
        count = len(self.bags)
        self.bag_ids = None if bag_ids is None else [str(id_) for id_ in _sized(bag_ids, count, "bag ids")]
        self.feature_names = None if feature_names is None else [str(name) for name in feature_names]
        if self.feature_names is not None:
            _sized(self.feature_names, self.bags.n_features, "feature names", "features")
        self.kept: list[str] = []
        self.reader: str | None = None
        self.options: dict[str, Any] = {}
        """The options that it was read with. A reader may add those that read another file the same way."""
        self._choose_features(ignore, keep)
        self.bags.check_finite(self.bag_ids, allow_missing=impute is not None)
        self.groups = None if groups is None else as_groups(_sized(groups, count, "groups"))
        self.instance_labels = None if instance_labels is None else self._as_instance_labels(instance_labels)
        self.instance_ids = None if instance_ids is None else self._per_instance(instance_ids, "instance ids")
        self._bag_data = None if bag_data is None else _sized(_as_table(bag_data), count, "rows of bag_data")
        self._labelling: Labelling | None = None
        if labels is not None:
            options = TargetOptions(positive, threshold, order, events, censored)
            self._labelling = Labelling.of(labels, task, options, unlabelled)
            for what, column in self._labelling.columns().items():
                _sized(column, count, what)
            self._settle_labels()

    @property
    def bags(self) -> Bags:
        return self._bags

    @bags.setter
    def bags(self, bags: Bags) -> None:
        self._bags = bags
        self._hashes: dict[str, Any] = {}
        self._hashes_are_given = False

    def _settle_labels(self) -> None:
        """Drop the unlabelled bags if that was asked for, and refuse labels that make no targets."""
        assert self._labelling is not None
        check_value(self.name, "unlabelled", self._labelling.unlabelled, "drop", "keep", None)
        if self._labelling.unlabelled == "drop" and (missing := self._labelling.missing()).any():
            if missing.all():
                raise InputError("No bag has a label. Name another column, or pass labelled=false.")
            self._keep_bags(np.flatnonzero(~missing))
            self.notes.append(f"Left out {counted(int(missing.sum()), 'bag')} with no label.")
        if options_are_final():
            self._encoded()

    def subset(self, positions: Any) -> "Dataset":
        """A copy with only these bags, given by position. It shares the features."""
        data = copy(self)
        data.notes = list(self.notes)
        data._keep_bags(np.arange(len(self))[positions])
        return data

    def _keep_bags(self, kept: Ints) -> None:
        rows = run_positions(self.bags.offsets[kept], self.bags.sizes[kept])
        if self.splits is not None:
            moved_to = np.full(len(self), -1)
            moved_to[kept] = np.arange(len(kept))
            pairs = [(moved_to[train], moved_to[test]) for train, test in self.splits]
            self.splits = [(train[train >= 0], test[test >= 0]) for train, test in pairs]
        hashes, are_given = self._hashes, self._hashes_are_given
        self.bags = self.bags[kept]
        self.bag_ids = None if self.bag_ids is None else [self.bag_ids[bag] for bag in kept]
        self.groups = None if self.groups is None else self.groups[kept]
        self.instance_labels = None if self.instance_labels is None else self.instance_labels[rows]
        self.instance_ids = None if self.instance_ids is None else self.instance_ids[rows]
        self._bag_data = None if self._bag_data is None else _as_table(self._bag_data.iloc[kept])
        self._labelling = None if self._labelling is None else self._labelling.of_bags(kept)
        if "fingerprints" in hashes:
            self.fingerprints = hashes["fingerprints"][kept]
        if are_given:
            self.bags_digest = digest_of(hashes["bags_digest"], kept)

    def refreshed(self) -> "Dataset":
        """A copy that works everything out anew from the caller's arrays, which may have been edited."""
        data = copy(self)
        data._labelling = None if self._labelling is None else replace(self._labelling)
        if not self._hashes_are_given:
            data.bags = self.bags[:]
            data.bags.has_only_finite_values = False
            data.bags.check_finite(self.bag_ids, allow_missing=self.impute is not None)
        return data

    def labelled_like(self, other: "Dataset") -> "Dataset":
        """A copy whose labels mean what they do in `other`. It need not have every class."""
        if self._labelling is None or other._labelling is None:
            raise InputError(f"{self.name} has no labels to test against. Give them, or use predict.")
        data = copy(self)
        data.notes, data._labelling = list(self.notes), self._labelling.like(other._labelling)
        data._settle_labels()
        return data

    def _choose_features(self, ignore: Any, keep: Any) -> None:
        names, count = self.feature_names, self.bags.n_features
        kept = feature_positions("keep", keep, names, count)
        self.kept = [*self.kept, *(feature_name(names, position) for position in kept)]
        if feature_positions("ignore", ignore, names, count):
            left, self.feature_names, note = remaining_features(ignore, names, count)
            self.bags = self.bags.with_instances(self.bags.instances[:, left])
            self.notes.append(note)

    def adjusted(
        self,
        *,
        task: str | Task | None = None,
        positive: Any = None,
        threshold: float | str | None = None,
        order: Any = None,
        unlabelled: str | None = None,
        impute: str | None = None,
        ignore: Any = None,
        keep: Any = None,
        copies: str | None = None,
        labelled: bool = True,
        plugins: Plugins = (),
    ) -> "Dataset":
        """A copy with these options applied. It shares the features, unless some are ignored."""
        check_value(self.name, "impute", impute, "mean", "median", None)
        check_value(self.name, "labelled", labelled, True, False)
        data = copy(self)
        data.notes, data.impute = list(self.notes), impute or self.impute
        check_value(self.name, "copies", copies, "drop", "keep", None)
        data.copies = copies or self.copies
        data._choose_features(ignore, keep)
        if data.bags is not self.bags:
            data.concept = None
        options = TargetOptions(positive, threshold, order)
        if not labelled:
            data._labelling = data.instance_labels = None
        elif self._labelling is not None:
            data._labelling = self._labelling.changed(task, options, unlabelled, plugins)
            data._settle_labels()
            if (task or options.given()) and not data._has_targets_of(self):
                data.instance_labels = data.concept = None  # Both describe the targets as they were.
        return data

    def _has_targets_of(self, other: "Dataset") -> bool:
        try:
            before = other.adjusted(unlabelled="drop").labels if len(other) > len(self) else other.labels
        except InputError:  # Its labels meant nothing before these options came.
            return True
        return before.dtype == self.labels.dtype and bool(np.array_equal(before, self.labels))

    def _per_instance(self, values: Any, what: str) -> Array:
        flat = np.concatenate(list(values)) if np.ndim(next(iter(values), 0)) else np.asarray(values)
        _sized(flat, self.bags.n_instances, what, "instances")
        return flat

    def _as_instance_labels(self, labels: Any) -> Ints:
        flat = self._per_instance(labels, "instance labels")
        unknown = np.isnan(flat) if flat.dtype.kind == "f" else np.zeros(len(flat), dtype=bool)
        if flat.dtype != bool and not np.isin(flat[~unknown], (-1, 0, 1)).all():
            raise InputError("Instance labels must be 1 for a positive instance and 0 or -1 for any other.")
        return read_only(np.where(unknown, UNKNOWN, flat == 1).astype(np.int8))

    @property
    def is_labelled(self) -> bool:
        return self._labelling is not None

    @property
    def labelling(self) -> Labelling | None:
        """The labels as they were written, with the options that encode them."""
        return self._labelling

    @property
    def task(self) -> str:
        """The name of the task."""
        return self.rules.name

    @property
    def rules(self) -> Task:
        """The task itself. Bags with no labels count as a classification."""
        return self._encoded()[0] if self.is_labelled else CLASSIFICATION

    @property
    def targets(self) -> Targets:
        return self._encoded()[1]

    @property
    def labels(self) -> Array:
        """The targets as `fit` gets them. Classes are the integers 0..K-1; of two, 1 is positive."""
        return read_only(self.targets.values)

    @property
    def classes(self) -> Array:
        """The labels as the user wrote them: `classes[labels]` gives them back. Some tasks have none."""
        return self.targets.classes

    @property
    def strata(self) -> Ints:
        """For each bag, its class or its band of targets. Splits are stratified by these."""
        return self.rules.strata(self.labels)

    def _encoded(self) -> tuple[Task, Targets]:
        if self._labelling is None:
            raise InputError(f"{self.name} has no labels, so it can only be scored by a fitted learner.")
        if "encoded" not in vars(self._labelling):
            self._labelling.refuse_missing(self.bag_ids)
        return self._labelling.encoded

    @property
    def bag_data(self) -> "pd.DataFrame":
        """A row for each bag, with what else is known of it. It has no columns where nothing is."""
        if self._bag_data is None:
            self._bag_data = _as_table(None).reindex(range(len(self)))
        return self._bag_data

    @bag_data.setter
    def bag_data(self, table: Any) -> None:
        self._bag_data = _sized(_as_table(table), len(self), "rows of bag_data")

    @property
    def bag_columns(self) -> dict[str, Array]:
        """The columns of `bag_data`. Where it has none, this spares the import of pandas."""
        columns = () if self._bag_data is None else self._bag_data.items()
        return {str(name): column.to_numpy() for name, column in columns}

    @property
    def fingerprints(self) -> Array:
        """A hash per bag, equal for copies of a bag. A reader that has them already may assign them."""
        if "fingerprints" not in self._hashes:
            self.fingerprints = bag_fingerprints(self.bags)
        return np.asarray(self._hashes["fingerprints"])

    @fingerprints.setter
    def fingerprints(self, fingerprints: Array) -> None:
        self._hashes = self._hashes | {"fingerprints": fingerprints}

    @property
    def bags_digest(self) -> str:
        """A hash of all the features. A reader whose features cannot change may assign it."""
        if "bags_digest" not in self._hashes:
            self._hashes = self._hashes | {"bags_digest": bags_digest(self.bags)}
        return str(self._hashes["bags_digest"])

    @bags_digest.setter
    def bags_digest(self, digest: str) -> None:
        self._hashes, self._hashes_are_given = self._hashes | {"bags_digest": digest}, True

    @property
    def units(self) -> Ints:
        """For each bag, the unit that splits keep whole: its group and all identical bags."""
        return split_units(self.fingerprints, self.groups)

    @property
    def digest(self) -> str:
        """A hash of all that a fold's result depends on. Names are no part of it."""
        parts = [self.bags_digest, self.labels, self.units, self.instance_labels, self.impute]
        if self.rules != CLASSIFICATION:
            parts.append(self.task)
        return digest_of(*parts, *self.bags.side.values())

    def __len__(self) -> int:
        return len(self.bags)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.bags!r})"


def _sized(values: Any, count: int, what: str, of: str = "bags") -> Any:
    if len(values) != count:
        raise InputError(f"There are {len(values)} {what} for {count} {of}. Give one for each.")
    return values


def _as_table(table: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(table).reset_index(drop=True)


def _as_coordinates(coordinates: Any) -> Array:
    per_bag = np.ndim(next(iter(coordinates), 0)) == 2
    rows = np.concatenate(list(coordinates)) if per_bag else np.asarray(coordinates)
    if rows.ndim != 2 or rows.dtype.kind not in "iuf":
        raise InputError("Coordinates must be numbers, with a row such as (x, y) for each instance.")
    return rows


def as_groups(groups: Any) -> Array:
    values = np.asarray(groups)
    text = values.astype(str)
    missing = np.isin(np.strings.strip(text), ("", "nan", "None", "<NA>"))
    if missing.any():
        raise InputError(f"Bag {np.argmax(missing)} has no group. Give it one, if only a group of its own.")
    if values.dtype.kind in "biuf":
        return read_only(values)
    _, first, codes = np.unique(folded_names(text), return_index=True, return_inverse=True)
    return read_only(text[first][codes])  # Each keeps its first spelling.
