"""Where a foreign learner's code is, and how to get a process that runs it."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from milbench.foreign.children import Launch, Started, start_python
from milbench.foreign.environments import environment_for, interpreter_in
from milbench.foreign.session import Session
from milbench.foreign.usage import USED, ForeignError

_LARGEST_SCRIPT = 1 << 20


@dataclass(frozen=True)
class Program:
    """Either a Python `target`, as "package.module:name", or a `command`. Paths start from `folder`."""

    name: str
    folder: Path
    target: str | None = None
    command: tuple[str, ...] = ()
    python: str | None = None
    requires: tuple[str, ...] | None = None
    without: tuple[str, ...] = ()

    def executable(self) -> tuple[str, dict[str, str]]:
        """What to start, and its variables. This builds the environment if it does not exist yet."""
        variables, interpreter = dict(os.environ), self._interpreter()
        if interpreter:
            variables["PATH"] = os.pathsep.join([str(Path(interpreter).parent), variables.get("PATH", "")])
        if not self.command:
            return str(interpreter), variables
        return self._found(self.command[0], "command", variables.get("PATH")), variables

    def _interpreter(self) -> str | None:
        is_version = self.requires is not None and re.fullmatch(r"[\d.]+", self.python or "")
        python = self.python if is_version or not self.python else self._found(self.python, "python")
        if self.requires is None:
            return python
        return str(environment_for(self.requires, self.without, python, self.folder))

    def _found(self, program: str, key: str, search_path: str | None = None) -> str:
        # Links are not followed: an environment's python is a link to one that lacks its packages.
        local = self.folder / Path(program).expanduser()
        local = interpreter_in(local) if key == "python" and local.is_dir() else local
        if found := shutil.which(local) or shutil.which(program, path=search_path):
            return str(Path(found).absolute())
        raise ForeignError(
            f'There is no program "{program}" in {self.folder} or on PATH. Install it, or correct {key}=.'
        )

    def session(self, memory_mb: float) -> Session:
        executable, variables = self.executable()
        if self.target:
            launch = Launch.of_python(executable, self.target, self.folder, variables)
            child, late_imports = start_python(launch)
            return Session(child, self.name, self.folder, memory_mb, late_imports)
        named = [self.folder / word for word in self.command[1:] if _is_file(self.folder / word)]
        USED.files |= {executable, *map(str, _with_helpers(named))}
        launch = Launch([executable, *self.command[1:]], self.folder, variables)
        return Session(Started(launch), self.name, self.folder, memory_mb)


def _with_helpers(scripts: list[Path]) -> list[Path]:
    """The scripts, and the files that they name, as in `source("helper.R")` or `import helper`."""
    found = list(scripts)
    suffixes = {script.suffix for script in scripts}
    for script in found:  # It grows on the way.
        if script.suffix not in suffixes or script.stat().st_size > _LARGEST_SCRIPT:
            continue
        for word in sorted(set(re.findall(r"[\w./-]{1,200}", script.read_text(errors="replace")))):
            for file in (script.parent / word, script.parent / (word + script.suffix)):
                if _is_file(file) and file.resolve() not in map(Path.resolve, found):
                    found.append(file)
    return found


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  # Path.is_file raises at a word that is too long for a name
