"""The terminal, the page and the exports all start from the same costly results, so each is made once."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def kept(function: Function) -> Function:
    """Like `functools.cache`, but a result is stored on the first argument, and is freed with it."""

    @wraps(function)
    def keeping(owner: Any, *arguments: Any) -> Any:
        results, key = vars(owner).setdefault("_kept", {}), (function.__qualname__, *arguments)
        if key not in results:
            results[key] = function(owner, *arguments)
        return results[key]

    return cast(Function, keeping)
