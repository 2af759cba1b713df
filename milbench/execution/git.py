"""Asks git about the user's repository."""

import subprocess
from pathlib import Path


def git(folder: Path, *words: str) -> str:
    """What git prints, or nothing where it fails or is not installed."""
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, capture_output=True, encoding="utf-8", errors="replace", check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.strip()
