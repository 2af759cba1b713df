"""Builds a Python environment with uv, once for each list of requirements."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from filelock import FileLock

from milbench.data.cache import cache_folder
from milbench.data.identity import short_hash
from milbench.foreign.usage import ForeignError
from milbench.phrases import listed

_PROGRESS = ("Resolved", "Downloading", "Building", "Installed")
_PIP_SETTINGS = {"UV_INDEX_URL": "PIP_INDEX_URL", "UV_FIND_LINKS": "PIP_FIND_LINKS"}
"""uv does not read pip's variables, which are what those behind a mirror have set."""


def interpreter_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def environment_for(
    requires: Sequence[str], without: Sequence[str], python: str | None, folder: Path
) -> Path:
    """The environment's interpreter. `python` is a version, or an interpreter to base it on."""
    base = python or sys.executable
    arguments = [_argument(requirement, folder) for requirement in sorted(requires)]
    files = [Path(words[-1]) for words in arguments if Path(words[-1]).is_absolute()]
    contents = [short_hash(file.read_bytes()) for file in map(_declaration, files) if file.is_file()]
    kind = python or sys.version_info[:2], sysconfig.get_platform()
    key = short_hash(json.dumps([arguments, contents, sorted(without), kind]).encode())
    home = cache_folder("environments").absolute() / key
    if not _is_built(home):
        home.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{home}.lock"):
            if not _is_built(home):
                _build(home, base, list(chain(*arguments)), without, purpose=listed(requires or ["numpy"]))
    return interpreter_in(home)


def _argument(requirement: str, folder: Path) -> list[str]:
    """A project's folder is installed as editable, so that an edit to it counts at once."""
    path = folder / requirement
    if requirement.endswith(".txt"):
        return ["--requirement", str(path)]
    if requirement.startswith((".", "/")) or requirement.endswith((".whl", ".tar.gz")):
        if os.path.isdir(path):  # noqa: PTH112  # it takes a URL of any length
            return ["--editable", str(path)]
        return [requirement if "://" in requirement else str(path)]
    return [requirement]


def _declaration(path: Path) -> Path:
    return path / "pyproject.toml" if path.is_dir() else path


def _is_built(home: Path) -> bool:
    return (home / "built").exists() and interpreter_in(home).exists()


def _build(home: Path, base: str, arguments: list[str], without: Sequence[str], purpose: str) -> None:
    print(f"Building an environment for {purpose}. This happens once.", file=sys.stderr)
    shutil.rmtree(home, ignore_errors=True)
    try:
        _uv(purpose, "venv", "--no-project", "--python", base, str(home))
        overrides = home / "without.txt"
        overrides.write_text("".join(f'{name}; sys_platform == "none"\n' for name in without))
        options = ["--override", overrides.as_uri()] if without else []
        _uv(purpose, "pip", "install", "--python", str(interpreter_in(home)), *options, "numpy", *arguments)
    except BaseException:
        shutil.rmtree(home, ignore_errors=True)
        raise
    (home / "built").touch()


def _uv(purpose: str, *arguments: str) -> None:
    inherited = {ours: os.environ[pips] for ours, pips in _PIP_SETTINGS.items() if os.environ.get(pips)}
    said = []
    with subprocess.Popen(
        [_uv_program(purpose), "--color", "never", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=inherited | dict(os.environ),
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in map(str.strip, process.stdout or ()):
            if line.startswith(_PROGRESS):
                print(f"  {line}", file=sys.stderr)
            elif not line.startswith("Using "):
                said.append(line)
    if process.returncode:
        cause = " ".join(" ".join(said).split())
        raise ForeignError(
            f"The environment for {purpose} cannot be built. Correct requires=, or name one that exists with "
            f"python=. uv says: {cause[:1200]}",
            traceback="\n".join(said),
        )


def _uv_program(purpose: str) -> str:
    if find_spec("uv"):
        import uv

        return str(uv.find_uv_bin())
    if found := shutil.which("uv"):
        return found
    raise ForeignError(f"An environment for {purpose} needs uv, which is not installed: pip install uv")
