"""`external`: a learner that runs in an environment of its own, or in another language."""

import copy
import json
import os
import pickle
import secrets
import shlex
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from milbench.data.bags import as_bags
from milbench.errors import InputError
from milbench.foreign.mapping import described_bags
from milbench.foreign.program import Program
from milbench.foreign.session import Session, as_list
from milbench.foreign.usage import ForeignError, own_usage
from milbench.learning import conventions
from milbench.learning.capabilities import Capabilities
from milbench.learning.hints import hints_for
from milbench.learning.memory import LIMIT_VARIABLE
from milbench.learning.wrapping import BAG_METHODS, FINDINGS, bag_method
from milbench.parameters import SEED, check_value, format_spec
from milbench.tasks.choosing import task_named
from milbench.tasks.classification import CLASSIFICATION

PLACES = ("requires", "python", "command")
"""Any of these keys makes a learner in a suite or a plugin an external one."""
_LARGEST_SEED = 2**31 - 1
"""The most that R and Java take."""


class _ForeignNotImplementedError(ForeignError, NotImplementedError):
    pass


class _ForeignAttributeError(ForeignError, AttributeError):
    pass


_TOLD_APART = {"NotImplementedError": _ForeignNotImplementedError, "AttributeError": _ForeignAttributeError}
"""The errors by which a learner may say that it has no probabilities."""


def external(
    target: str | None = None,
    /,
    *,
    requires: str | Sequence[str] | None = None,
    python: str | Path | None = None,
    command: str | Sequence[str | Path] | None = None,
    without: str | Sequence[str] = (),
    folder: str | Path | None = None,
    tasks: str | Sequence[str] | None = None,
    name: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Any:
    """A learner that runs in another process, with all the guarantees of any other.

    Parameters
    ----------
    target : a class or function, as `"package.module:name"` or `"file.py:name"`. With `command`, a name.
    requires : what to install in an environment of its own, as pip takes it.
    python : an interpreter that exists. With `requires`, the version or the interpreter to build on.
    command : a program that speaks milbench's protocol, with its arguments.
    without : packages to leave out, though `requires` depends on them.
    folder : where relative paths and the user's own modules are; by default, the current folder.
    tasks : those that it learns. It is skipped on the others.
    name : what messages call it.
    keywords : the learner's parameters, and the options for other conventions, as for `learner`.
    parameters : any of the learner's whose names are taken here.
    """
    options = {key: keywords.pop(key) for key in conventions.OPTIONS if key in keywords}
    program = _program(target, requires, python, command, without, folder)
    program = replace(program, name=name or program.name)
    own = dict(parameters or {}) | keywords
    names = None if tasks is None else tuple(task_named(task).name for task in _words(tasks))
    learner = External(program, own, Capabilities(tasks=names), _wants_nested(program, options))
    learner.check_parameters()
    return conventions.with_conventions(learner, options, repr(learner))


def _program(target: Any, requires: Any, python: Any, command: Any, without: Any, folder: Any) -> Program:
    words = tuple(shlex.split(command)) if isinstance(command, str) else _words(command or ())
    if not words and not (isinstance(target, str) and ":" in target):
        raise InputError(
            f'An external learner is either "package.module:Class" or a command=, and {target!r} is neither.'
        )
    name = str(target or " ".join(words))
    packages = None if requires is None else _words(requires)
    if options := [word for word in packages or () if word.startswith("-")]:
        raise InputError(
            f'{name}: requires lists packages and files, and "{options[0]}" is an option. Leave it out.'
        )
    if isinstance(python, float):
        raise InputError(f'{name}: write the version of python in quotes, as in "3.10".')
    if not words and python is None and packages is None:
        python = sys.executable
    home = Path(folder or ".").expanduser().absolute()
    return Program(
        name, home, None if words else target, words, python and str(python), packages, _words(without)
    )


def _wants_nested(program: Program, options: dict[str, Any]) -> bool:
    """Takes `as_lists` out of the options. The learner always gets a list, and nests it on its own side."""
    as_lists = options.pop("as_lists", False)
    check_value(program.name, "as_lists", as_lists, *conventions.OPTIONS["as_lists"])
    return bool(as_lists == "nested")


def _words(given: Any) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | Path) else tuple(map(str, given))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value.absolute())
    raise TypeError(type(value).__name__)


class External:
    """Stands for the learner here. Each fit gets a new process, which lives as long as the fit is kept."""

    own_usage = staticmethod(own_usage)

    def __init__(
        self,
        program: Program,
        parameters: Mapping[str, Any],
        capabilities: Capabilities,
        nested: bool = False,
    ) -> None:
        self.program, self.parameters = program, parameters
        self.capabilities, self.nested = capabilities, nested
        self.random_state: int | None = parameters.get("random_state")
        self.task = CLASSIFICATION.name
        self._fit: _Fit | None = None

    def with_parameters(self, **parameters: Any) -> Any:
        """An unfitted copy with these parameters changed."""
        options = {key: parameters.pop(key) for key in conventions.OPTIONS if key in parameters}
        changed = copy.copy(self)
        changed.parameters, changed._fit = {**self.parameters, **parameters}, None
        if "as_lists" in options:
            changed.nested = _wants_nested(self.program, options)
        changed.random_state = parameters.get("random_state", self.random_state)
        return conventions.with_conventions(changed, options, repr(changed))

    def check_parameters(self) -> None:
        check_value(self.program.name, "random_state", self.random_state, SEED, None)
        for key, value in self.parameters.items():
            try:
                json.dumps(value, default=_plain)
            except TypeError as error:
                raise InputError(
                    f"{self.program.name}: {key} holds a {error}, which cannot go to another environment. "
                    'Write an object as a table, as in {"class": "sklearn.svm:SVC", "C": 10}.'
                ) from None

    def install_requirements(self) -> None:
        self.program.executable()

    def warm_up(self) -> None:
        """Import a Python learner, so that each fit costs only a fork."""
        if self.program.target:
            self._started().close()

    @property
    def default_grid(self) -> dict[str, Any]:
        """The learner's own, less the parameters that are set."""
        with suppress(ForeignError):  # Its folds will say what is wrong.
            session = self._started()
            session.close()
            return {key: values for key, values in session.default_grid.items() if key not in self.parameters}
        return {}

    def _started(self) -> Session:
        seed = secrets.randbelow(_LARGEST_SEED) if self.random_state is None else int(self.random_state)
        parameters = json.loads(json.dumps(self.parameters, default=_plain))
        session = self.program.session(float(os.environ.get(LIMIT_VARIABLE) or "inf"))
        request: dict[str, Any] = {"parameters": parameters, "task": self.task}
        if self.program.target:
            request |= {"seed": seed, "nested": self.nested, "has_tasks": self.capabilities.tasks is not None}
        else:
            request |= {"seed": seed & _LARGEST_SEED}
        with session.closed_on_failure():
            session.start(**request)
        return session

    def fit(self, bags: Any, labels: Any, groups: Any = None) -> Self:
        bags, targets = as_bags(bags), np.asarray(labels)
        if bags.is_sparse:
            raise InputError(f"{self.program.name} cannot take sparse features.")
        if len(targets) != len(bags):
            raise InputError(f"There are {len(targets)} labels for {len(bags)} bags. Give one for each.")
        fields = targets.dtype.names
        written = {field: targets[field].tolist() for field in fields} if fields else targets.tolist()
        units = None if groups is None else np.asarray(groups).tolist()
        self._fit = None
        session = self._started()
        with session.closed_on_failure():
            reply = self._work(session, "fit", bags, labels=written, groups=units)
        methods = {"predict", *as_list(reply.get("methods"))}
        self._fit = _Fit(session, methods, dict(reply.get("attributes") or {}), session.versions)
        self._fit.attributes["n_features_in_"] = bags.n_features
        return self

    def predict(self, bags: Any) -> Any:
        return self._call("predict", bags)

    def _call(self, method: str, bags: Any) -> Any:
        if self._fit is None:
            raise InputError(f"{self.program.name} is not fitted yet. Call fit first.")
        bags, fitted_on = as_bags(bags), self._fit.attributes["n_features_in_"]
        if bags.n_features != fitted_on:
            raise InputError(
                f"These bags have {bags.n_features} features, and the learner was fitted on {fitted_on}."
            )
        if self._fit.session is None:
            self._fit.load_into(self._started())
        assert self._fit.session is not None
        reply = self._work(self._fit.session, method, bags)
        if "values" not in reply:
            raise ForeignError(f'{self.program.name} answered "{method}" without "values". Add them.')
        values = as_list(reply["values"])
        if method in ("instance_scores", "attention"):
            return [np.atleast_1d(part) for part in values]
        with suppress(ValueError):  # A ragged answer is refused, with its shape, by whoever checks it.
            return np.array(values)
        return values

    def _work(self, session: Session, action: str, bags: Any, **request: Any) -> dict[str, Any]:
        try:
            with described_bags(bags) as described:
                return session.work(action, bags=described, **request)
        except ForeignError as error:
            hints = hints_for(str(error)) if error.status == "error" else []
            kind = _TOLD_APART.get(str(error).partition(":")[0], ForeignError)
            raise kind(" ".join([str(error), *hints]), error.status, error.traceback) from None

    def __getattr__(self, name: str) -> Any:
        if fit := vars(self).get("_fit"):
            if name in BAG_METHODS and name in fit.methods:
                return bag_method(self._call, name)
            if name == "facts_":
                facts = dict(fit.attributes.get(name) or {})
                return facts | {"versions": fit.versions | facts.get("versions", {})}
            if name in (*FINDINGS, "classes_") and name in fit.attributes:
                value = fit.attributes[name]
                return np.array(value) if isinstance(value, list) and name != "notes_" else value
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        return format_spec(self.program.name, self.parameters)


class _Fit:
    """A fitted learner: in its process or, after pickling, as the bytes that the process saved."""

    def __init__(
        self, session: Session, methods: set[str], attributes: dict[str, Any], versions: dict[str, str]
    ) -> None:
        self.session: Session | None = session
        self.methods, self.attributes, self.versions = methods, attributes, versions
        self.saved = b""

    def __getstate__(self) -> dict[str, Any]:
        if self.session is None:
            return vars(self)
        if "save" not in self.methods:
            raise pickle.PicklingError('its program does not list "save" among its methods')
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "model"
            try:
                self.session.ask("save", path=str(file))
            except ForeignError as error:
                raise pickle.PicklingError(str(error)) from None
            return vars(self) | {"session": None, "saved": file.read_bytes()}

    def load_into(self, session: Session) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "model"
            file.write_bytes(self.saved)
            session.ask("load", path=str(file))
        self.session = session
