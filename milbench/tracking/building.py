"""Installs a commit into an asv environment of its own, so that two commits can run side by side."""

import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from milbench.errors import InputError, need_module
from milbench.execution.git import git

_FOLDER = Path(".asv", "builds")
_DEFAULTS = {
    "repo": ".",
    "branches": ["HEAD"],
    "environment_type": "milbench",
    "build_command": ["python -m pip wheel --no-deps --wheel-dir {build_cache_dir} {build_dir}"],
    "install_command": [
        "in-dir={env_dir} python -m pip install --no-deps --ignore-installed {wheel_file}",
        "in-dir={env_dir} python -m pip install {wheel_file}",
    ],
}
"""For a package that has no asv.conf.json."""


def commit_of(project: Path, name: str) -> str:
    if commit := git(project, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"):
        return commit
    if not git(project, "rev-parse", "--git-dir"):
        raise InputError(
            f"{project} is in no git repository, or git is not installed. Run this in your plugin's."
        )
    raise InputError(f'"{name}" is no commit of {project}. In a shallow clone, fetch it first.')


@contextmanager
def built(project: Path, commits: dict[str, str]) -> Iterator[dict[str, Path]]:
    """Build each commit, all at once, and yield the Python of each environment.

    The keys name the environments, which are kept, so a commit that is there already costs nothing.
    """
    need_module("asv", "Building commits", "asv virtualenv")
    folder = project / _FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n", encoding="ascii")
    with FileLock(folder / "lock"):
        commands = {
            name: [sys.executable, "-P", "-m", __name__, name, commit] for name, commit in commits.items()
        }
        printed = run_together(commands, commits, "cannot be built", project)
        yield {name: Path(text.splitlines()[-1]) for name, text in printed.items()}


def run_together(
    commands: dict[str, list[str]], commits: dict[str, str], failure: str, cwd: Path | None = None
) -> dict[str, str]:
    """Run a command for each commit, all at once, and return what each one printed."""
    running = {
        name: subprocess.Popen(
            command,
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        for name, command in commands.items()
    }
    printed = {name: process.communicate()[0].strip() for name, process in running.items()}
    for name, process in running.items():
        if process.returncode:
            raise InputError(f"The commit {commits[name][:8]} {failure}:\n{printed[name][-2000:]}")
    return printed


def _settings() -> Any:
    from asv.config import Config

    if found := next(Path().glob("asv.conf.json*"), None):
        return Config.load(str(found))
    name = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8-sig"))["project"]["name"]
    return Config.from_json(_DEFAULTS | {"project": name})


def _build(name: str, commit: str) -> None:
    """In a process of its own, since asv goes by the working folder and handles signals."""
    from asv.console import log
    from asv.environment import get_environments
    from asv.plugin_manager import plugin_manager
    from asv.repo import get_repo
    from asv.util import UserError

    log.enable()
    try:
        settings = _settings()
        settings.env_dir = str(_FOLDER / name)
        for plugin in [".milbench.tracking.environment", *settings.plugins]:
            plugin_manager.import_plugin(plugin)
        environment = next(get_environments(settings, None))
        environment.create()
        environment.install_project(settings, get_repo(settings), commit)
    except (UserError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"\n{error}")
    print(f"\n{environment.find_executable('python')}")


if __name__ == "__main__":
    _build(*sys.argv[1:])
