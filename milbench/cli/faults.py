"""Reports a learner's own fault in `fit` and `predict`, which run it in this process."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from typer import Exit, echo

from milbench.errors import InputError


@contextmanager
def learner_faults() -> Iterator[None]:
    """A learner that fails is no bad input: it gets one message, with where it failed, and exit status 1."""
    try:
        yield
    except (InputError, OSError):
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        echo(f"Error: {type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})", err=True)
        raise Exit(1) from None
