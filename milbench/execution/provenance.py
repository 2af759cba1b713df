"""Where, when and with what a run was made."""

import os
import platform
import shlex
import sys
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from milbench.execution.git import git
from milbench.planning.settings import Settings

_LIBRARIES = {"milbench": "milbench", "numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn"} | {
    name: name for name in ("pandas", "numba", "torch")
}


def provenance(settings: Settings, suite: str) -> dict[str, Any]:
    """Facts that JSON can hold. `suite` is the text of the suite file, if there was one."""
    loaded = {name: metadata.version(name) for module, name in _LIBRARIES.items() if module in sys.modules}
    program = Path(sys.argv[0]).stem
    from_command_line = "milbench.cli.app" in sys.modules and program in ("milbench", "__main__")
    return {
        "command": shlex.join(["milbench", *sys.argv[1:]]) if from_command_line else "",
        "settings": {key: value for key, value in vars(settings).items() if key not in ("scheduler", "out")},
        "suite": suite,
        "versions": {"python": platform.python_version()} | loaded,
        # The working folder's commit is that of the user's own code.
        "commit": git(Path(), "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"),
        "machine": _machine(),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def _machine() -> dict[str, Any]:
    return {
        "host": platform.node(),
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
    }
