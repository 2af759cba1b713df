from importlib.metadata import version


def test_version_is_that_of_the_installed_package(cli):
    done = cli("--version")
    assert (done.returncode, done.stdout) == (0, f"milbench {version('milbench')}\n")
