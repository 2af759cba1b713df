"""Calls a Weka 3.6 classifier through JPype. This file runs in an environment that need not have milbench."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

import jpype  # type: ignore[import-not-found,unused-ignore]
import numpy as np

_LABELS_ONLY = ("MINND", "MIOptimalBall", "MISMO", "MISVM")
"""Their distributions are all 0 and 1, from which no AUC may be made. With -M, those of MISMO are not."""


def _weka(name: str) -> Any:
    return jpype.JClass(f"weka.{name}")


def _vector(items: Any) -> Any:
    vector = _weka("core.FastVector")()
    for item in items:
        vector.addElement(item)
    return vector


class WekaClassifier:
    def __init__(self, classifier: str, options: str, jar: str, **flags: Any) -> None:
        self.classifier, self.options, self.jar, self.flags = classifier, options, jar, flags
        self._last_bags: list[bytes] = []

    def warm_up(self) -> None:
        """Start Java, and load the classes."""
        if not Path(self.jar).is_file():
            raise FileNotFoundError(
                f"There is no {self.jar}. Install Weka 3.6, and name its weka.jar with jar=."
            )
        Path(self.jar).open("rb").close()  # What Python opens is part of the fold's identity.
        if not jpype.isJVMStarted():
            jpype.startJVM(
                "-Djava.awt.headless=true", "-XX:+UseSerialGC", classpath=[self.jar], convertStrings=True
            )
        self.words = list(_weka("core.Utils").splitOptions(self.options))
        for flag, value in self.flags.items():
            if value is not False:
                self.words += [f"-{flag}"] if value is True else [f"-{flag}", str(value)]
        name = self.classifier if "." in self.classifier else f"weka.classifiers.mi.{self.classifier}"
        self.model = _weka("classifiers.Classifier").forName(name, self.words)

    def fit(self, bags: list[Any], labels: Any) -> WekaClassifier:
        # Several of the classifiers divide by each feature's spread.
        low = np.min([bag.min(axis=0) for bag in bags], axis=0)
        high = np.max([bag.max(axis=0) for bag in bags], axis=0)
        self.columns_ = np.flatnonzero(low < high)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.model.buildClassifier(self._table(bags, codes))
        self.facts_ = {"versions": {"weka": str(_weka("core.Version").VERSION)}}
        return self

    def predict(self, bags: list[Any]) -> Any:
        return self.classes_[self._distributions(bags).argmax(axis=1)]

    @property
    def predict_proba(self) -> Any:
        kind = self.classifier.rpartition(".")[2]
        if kind in _LABELS_ONLY and not (kind == "MISMO" and "-M" in self.words):
            raise AttributeError(f"{kind} gives only labels.")
        return self._distributions

    def _distributions(self, bags: list[Any]) -> Any:
        """Labels and scores come from one pass, since CitationKNN's answers change with each bag it sees."""
        digests = [hashlib.sha256(np.ascontiguousarray(bag).data).digest() for bag in bags]
        if digests != self._last_bags:
            table = self._table(bags, np.full(len(bags), np.nan))
            rows = (self.model.distributionForInstance(table.instance(row)) for row in range(len(bags)))
            self._last_bags, self._last_answers = digests, np.array(list(rows))
        return self._last_answers

    def _table(self, bags: list[Any], codes: Any) -> Any:
        """Weka's relational layout: a row for each bag, with its id, its instances and its class."""
        attribute, instances, instance = (
            _weka(f"core.{name}") for name in ("Attribute", "Instances", "Instance")
        )
        header = instances("instances", _vector(attribute(f"f{column}") for column in self.columns_), 0)
        relation = attribute("bag", header)
        ids = attribute("id", _vector(map(str, range(len(bags)))))
        classes = attribute("class", _vector(map(str, range(len(self.classes_)))))
        table = instances("bags", _vector([ids, relation, classes]), len(bags))
        table.setClassIndex(2)
        for number, bag in enumerate(bags):
            members = instances(header, len(bag))
            rows = np.ascontiguousarray(np.asarray(bag)[:, self.columns_], dtype=np.float64)
            for row in jpype.JArray.of(rows):
                members.add(instance(1.0, row))
            values = [number, relation.addRelation(members), codes[number]]
            table.add(instance(1.0, jpype.JArray.of(np.array(values, dtype=np.float64))))
        return table

    def __getstate__(self) -> dict[str, Any]:
        stream = jpype.JClass("java.io.ByteArrayOutputStream")()
        _weka("core.SerializationHelper").write(stream, self.model)
        return {**vars(self), "model": bytes(stream.toByteArray())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        stream = jpype.JClass("java.io.ByteArrayInputStream")(state["model"])
        self.model = _weka("core.SerializationHelper").read(stream)
