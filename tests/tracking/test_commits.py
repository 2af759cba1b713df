"""What `diff --commits` refuses before it builds anything."""

import pytest

from milbench import InputError
from milbench.tracking.commits import diff_commits


def test_a_misspelt_limit_gets_a_suggestion():
    with pytest.raises(InputError, match='Did you mean "min_seconds"'):
        diff_commits("HEAD~1", "HEAD", min_second=1)


def test_without_git_the_message_names_it(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="git"):
        diff_commits("HEAD~1", "HEAD")
