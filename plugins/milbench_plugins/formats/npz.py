"""NumPy's NPZ files: the reader, and the writer whose files it reads back as they were."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from milbench import Bags, Dataset, InputError
from milbench.toolkit import UNKNOWN, Array, Matrix, located, offsets_of, suggestion
from milbench_plugins.formats.npz_file import array_shapes, damage_reported, read_array, vectors_among
from milbench_plugins.formats.options import CommonOptions, with_options
from milbench_plugins.formats.rows import Rows, gather
from milbench_plugins.formats.tables.limits import check_width
from milbench_plugins.formats.targets import check_survival_options, chosen_label
from milbench_plugins.formats.usual_names import bare_name

_NAMES = {
    "instances": ("instances", "features", "x", "data", "bags"),
    "labels": ("labels", "baglabels", "label", "y"),
    "bag_ids": ("bagids", "bagid", "bag", "bags", "ids"),
    "offsets": ("offsets",),
    "sizes": ("sizes", "bagsizes", "lengths"),
    "groups": ("groups", "group"),
    "instance_labels": ("instancelabels",),
    "instance_ids": ("instanceids",),
    "coordinates": ("coordinates", "coords"),
    "feature_names": ("featurenames",),
    "label_names": ("labelnames", "classnames"),
    **{name: (name,) for name in ("indices", "indptr", "shape", "classes", "about")},
}
"""For each role, the names that its array may have."""
_OF_TARGETS = ("labels", "events", "censored", "instance_labels")
_OF_BAGS = ("events", "censored", "groups")
_OF_INSTANCES = ("instance_labels", "instance_ids", "coordinates")


@with_options
def read_npz(
    path: Path,
    options: CommonOptions,
    *,
    label: str | int | None = None,
    time: str | None = None,
    event: str | None = None,
    censored: str | None = None,
    group: str | bool | None = None,
    coordinates: str | bool | None = None,
) -> Dataset:
    """NumPy arrays: `instances` with `offsets`, `sizes` or `bag_ids`, or a 3-D `bags`; and `labels`.

    `label`, `time`, `event`, `censored`, `group` and `coordinates` name arrays. Where the labels are a
    matrix, `label` is the number of its column.
    """
    check_survival_options(label, time, event, censored)
    with damage_reported(path):
        names = list(shapes := array_shapes(path))
        about = json.loads(read_array(path, "about").item()) if "about" in names else {}
        bag_data = about.get("bag_data", {})
        if coordinates is None and any(len(shapes[name]) < 2 for name in {*_NAMES["coordinates"]} & {*names}):
            coordinates = False
        named = {"groups": None if group in bag_data else group, "coordinates": coordinates}
        if options.labelled:
            named |= {"labels": str(label) if label in names else time, "events": event, "censored": censored}
        else:
            named |= dict.fromkeys(_OF_TARGETS, False)
        taken, note = _roles(path, names, named)
        arrays = {role: read_array(path, name) for role, name in taken.items()}
        if options.labelled and "labels" not in taken:
            raise InputError(f'{path} has no array "labels". Name one with label= or time=. {note}')
        if group in bag_data:
            arrays["groups"] = np.array(bag_data[group])
        if options.labelled:
            arrays["labels"] = _one_label(path, arrays, None if label in names else label)
        options = replace(options, impute=options.impute or about.get("impute"))
        instances, others = _instances(path, arrays), [name for name in names if name not in taken.values()]
        if instances.ndim == 2 and "offsets" not in arrays and "sizes" not in arrays:
            return gather(path, _rows(path, instances, arrays, others, note), options)
        roles = ("labels", "bag_ids", "feature_names", *_OF_BAGS, *_OF_INSTANCES)
        arguments: dict[str, Any] = options.for_dataset | {role: arrays.get(role) for role in roles}
        if about:
            arguments |= _as_converted(about, arrays, options.positive)
        with located(path):
            bags = _bags(instances, arrays)
            if instances.ndim == 3 and "sizes" in arrays:
                arguments |= {
                    role: _unpadded(arrays[role], arrays) for role in _OF_INSTANCES if role in arrays
                }
            bag_data = bag_data or vectors_among(path, others, len(bags))
            return Dataset(bags, name=path.stem, bag_data=bag_data or None, notes=[note], **arguments)


def _roles(path: Path, names: list[str], named: Mapping[str, Any]) -> tuple[dict[str, str], str]:
    """The name of the array for each role, and a note on them. An option that is false leaves a role out."""
    taken = {role: name for role, name in named.items() if not isinstance(name, bool | None)}
    for name in taken.values():
        if name not in names:
            raise InputError(f'{path} has no array "{name}". {suggestion(str(name), names)}')
    free = {bare_name(name): name for name in names if name not in taken.values()}
    for role, usual in _NAMES.items():
        found = next((name for name in usual if name in free), None)
        if found and role not in taken and named.get(role) is not False:
            taken[role] = free.pop(found)
    used = [f'{role.replace("_", " ")}: "{name}"' for role, name in taken.items()]
    note = f"Arrays read: {'; '.join(used) or 'none'}."
    if unused := [f'"{name}"' for name in free.values()]:
        note += f" Left out: {', '.join(unused)}."
    if "instances" not in taken:
        raise InputError(f'{path} has no array "instances" or "bags". {note}')
    return taken, note


def _one_label(path: Path, arrays: Mapping[str, Array], label: Any) -> Array:
    labels = arrays["labels"]
    if label is None and sum(side > 1 for side in labels.shape) < 2:
        return labels.ravel()
    labels = labels.reshape(len(labels), -1)
    names = arrays["label_names"].astype(str).tolist() if "label_names" in arrays else []
    return labels[:, chosen_label(path, labels.shape[1], names, label)]


def _as_converted(about: Mapping[str, Any], arrays: Mapping[str, Array], positive: Any) -> dict[str, Any]:
    """What `write_npz` keeps beside the arrays. With `classes`, its labels are positions in those."""
    found = {key: about[key] for key in ("credit", "licence", "family", "copies") if about.get(key)}
    if about.get("splits"):
        found["splits"] = [(np.array(train), np.array(test)) for train, test in about["splits"]]
    if "labels" not in arrays:
        return found
    if "classes" in arrays:
        found["labels"] = arrays["classes"][arrays["labels"]]
    if positive is None:
        found["task"] = about.get("task", "classification")
        if about.get("ordered"):
            found["order"] = arrays["classes"].tolist()
        elif found["task"] == "classification" and len(arrays["classes"]) == 2:
            found["positive"] = arrays["classes"][1]
    return found


def _instances(path: Path, arrays: Mapping[str, Array]) -> Matrix:
    if "indptr" not in arrays:
        if arrays["instances"].ndim not in (2, 3) or arrays["instances"].dtype.kind not in "biuf":
            raise InputError(f"{path}: the instances must be numbers, with a row for each.")
        return arrays["instances"]
    from scipy.sparse import csr_array

    rows, width = arrays["shape"].tolist()
    check_width(str(path), width)
    matrix = csr_array((arrays["instances"], arrays["indices"], arrays["indptr"]), shape=(rows, width))
    matrix.check_format()
    return matrix


def _bags(instances: Matrix, arrays: Mapping[str, Array]) -> Any:
    if any((arrays[role] % 1).any() for role in ("offsets", "sizes") if role in arrays):
        raise InputError("Offsets and sizes must be whole numbers. Correct them.")
    if instances.ndim == 2:
        return Bags(instances, arrays["offsets"] if "offsets" in arrays else offsets_of(arrays["sizes"]))
    if "sizes" not in arrays:
        return instances
    if not ((arrays["sizes"] >= 0) & (arrays["sizes"] <= instances.shape[1])).all():
        raise InputError(
            f"The sizes must be at most the padded bags' {instances.shape[1]} rows. Correct them."
        )
    return _unpadded(instances, arrays)


def _unpadded(values: Array, arrays: Mapping[str, Array]) -> Any:
    """An array for each bag, where the values are padded as the bags are."""
    if values.shape[:2] != arrays["instances"].shape[:2]:
        return values
    return [padded[:size] for padded, size in zip(values, arrays["sizes"], strict=True)]


def _rows(path: Path, instances: Matrix, arrays: Mapping[str, Array], others: list[str], note: str) -> Rows:
    """Instances with a bag id for each. What is known of bags may be given for each row or for each bag."""
    (count, width), ids = instances.shape, arrays.get("bag_ids", np.empty(0)).ravel()
    if len(ids) != count or not count:
        raise InputError(
            f'{path} needs "offsets", "sizes", or "bag_ids" with an id for each instance. {note}'
        )
    distinct, first, owners = np.unique(ids, return_index=True, return_inverse=True)
    in_one_order = (np.diff(first) > 0).all() or np.array_equal(distinct, np.arange(len(distinct)))

    def per_row(role: str) -> Array:
        values = arrays[role].ravel()
        if len(values) != count and (len(values) != len(distinct) or not in_one_order):
            raise InputError(
                f"{path}: it is unclear which of {len(distinct)} bags has which of {len(values)} {role}. "
                "Give one for each instance, or one for each bag with the bags numbered from 0."
            )
        return values if len(values) == count else values[owners]

    names = list(arrays.get("feature_names", [f"f{number}" for number in range(1, width + 1)]))
    if len(names) != width:
        raise InputError(f"{path} has {len(names)} feature names for {width} features. Give one for each.")
    for role in _OF_INSTANCES:
        if role in arrays and len(arrays[role]) != count:
            raise InputError(f"{path} has {len(arrays[role])} {role} for {count} rows. Give one for each.")
    bag_data = vectors_among(path, others, count)
    if in_one_order:
        bag_data |= {name: each[owners] for name, each in vectors_among(path, others, len(distinct)).items()}
    return Rows(
        instances,
        ids,
        lambda row, column: f'{path}, row {row + 1}, column "{names[column]}"',
        per_row("labels") if "labels" in arrays else None,
        lambda row: f'{path}, row {row + 1}, column "labels"',
        [note],
        names,
        of_bags={role: per_row(role) for role in _OF_BAGS if role in arrays},
        of_instances={role: arrays[role] for role in _OF_INSTANCES if role in arrays},
        bag_data=bag_data,
    )


def write_npz(data: Dataset, path: Path) -> None:
    rows, marks = data.bags.instances, data.instance_labels
    about = {key: getattr(data, key) for key in ("impute", "credit", "licence", "family", "copies")}
    about["splits"] = [[np.asarray(side).tolist() for side in split] for split in data.splits or ()]
    about["bag_data"] = data.bag_data.astype(object).where(data.bag_data.notna(), None).to_dict("list")
    arrays: dict[str, Any] = {
        "instances": rows.data if data.bags.is_sparse else rows,
        "offsets": data.bags.offsets,
        "coordinates": data.bags.coordinates,
        **{name: getattr(data, name) for name in ("groups", "instance_ids", "bag_ids", "feature_names")},
    }
    if marks is not None:
        arrays["instance_labels"] = np.where(marks == UNKNOWN, np.nan, marks).astype(np.float16)
    if data.bags.is_sparse:
        arrays |= {"indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}
    if data.is_labelled:
        about |= {"task": data.task, "ordered": "order" in data.rules.options}
        arrays |= {"labels": data.labels, "classes": data.classes if data.rules.has_classes else None}
    arrays["about"] = json.dumps(about, default=str)
    with path.open("wb") as file:
        np.savez(file, **{name: _without_objects(each) for name, each in arrays.items() if each is not None})


def _without_objects(values: Any) -> Any:
    """An array of objects could only be pickled."""
    if np.asarray(values).dtype != object:
        return values
    typed = np.array(values.tolist())
    return typed.astype(str) if typed.dtype == object else typed
