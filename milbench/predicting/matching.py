"""Puts the features of new bags in the order that a model was fitted on."""

import warnings

import numpy as np

from milbench.data.bags import Bags
from milbench.data.columns import are_numbered, name_key
from milbench.data.dataset import Dataset
from milbench.errors import InputError
from milbench.phrases import first_few
from milbench.predicting.model import Model


def matched_bags(model: Model, data: Dataset) -> Bags:
    """By name where both sides have names, and otherwise by position."""
    wanted, given, bags = model.feature_names, data.feature_names, data.bags
    if wanted and given and _names_tell(wanted, given):
        columns = _by_name(data.name, wanted, given)
        if columns != list(range(bags.n_features)):
            bags = bags.with_instances(bags.instances[:, columns])
    elif bags.n_features != model.n_features:
        raise InputError(
            f"{data.name} has {bags.n_features:,} features, and the model was fitted on "
            f"{model.n_features:,}. Without names on both sides they are matched by position: give the same "
            "features, and leave any other column out with ignore=."
        )
    elif _are_nameless(wanted) != _are_nameless(given):
        message = (
            f"Only one of {data.name} and the model has feature names, so they were matched by position."
        )
        warnings.warn(message, stacklevel=2)
    if bags.is_sparse == model.is_sparse:
        return bags
    from scipy import sparse

    return bags.with_instances(
        bags.instances.toarray() if bags.is_sparse else sparse.csr_array(bags.instances)
    )


def _are_nameless(names: list[str] | None) -> bool:
    """The features of a table with no header are called f1, f2, ..."""
    return are_numbered(names) or all(name == f"f{n}" for n, name in enumerate(names or (), 1))


def _names_tell(wanted: list[str], given: list[str]) -> bool:
    if are_numbered(wanted) or are_numbered(given):
        return sorted(wanted) == sorted(given)
    if _are_nameless(given) and len(given) > len(wanted):
        return False  # The extra column may stand anywhere.
    share_a_name = not set(map(name_key, wanted)).isdisjoint(map(name_key, given))
    return share_a_name or not (_are_nameless(wanted) or _are_nameless(given))


def _by_name(source: str, wanted: list[str], given: list[str]) -> list[int]:
    if wanted == given:
        return list(range(len(given)))
    # Letter case counts only where it tells two features apart.
    key = name_key if all(len(set(map(name_key, names))) == len(names) for names in (wanted, given)) else str
    if len(set(wanted)) < len(wanted) or len(set(given)) < len(given):
        raise InputError(f"Two features of {source}, or of the model, have one name. Rename one.")
    position = {key(name): column for column, name in enumerate(given)}
    columns = [position[key(name)] for name in wanted if key(name) in position]
    unused = [given[column] for column in np.setdiff1d(np.arange(len(given)), columns)]
    if missing := [name for name in wanted if key(name) not in position]:
        way_out = f"Add them, or rename some of: {first_few(unused)}." if unused else "Add them."
        raise InputError(f"{source} lacks features that the model needs: {first_few(missing)}. {way_out}")
    if unused:
        warnings.warn(f"{source} has columns that the model does not use: {first_few(unused)}.", stacklevel=3)
    return columns
