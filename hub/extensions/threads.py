"""A plain function runs in a thread and an async one on the loop. Both may call the hub."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Generator
from functools import partial
from typing import Any

Work = Callable[..., Coroutine[Any, Any, Any]]


class OnLoop:
    """Make it on the loop."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._thread = threading.current_thread()

    def call(self, work: Work, /, *args: Any, **kwargs: Any) -> Any:
        """On the loop, something to await. In a thread, the result itself."""
        if threading.current_thread() is self._thread:
            return _Awaited(work(*args, **kwargs))
        return asyncio.run_coroutine_threadsafe(work(*args, **kwargs), self.loop).result()

    def bind(self, work: Work) -> Callable[..., Any]:
        return partial(self.call, work)


class _Awaited(Coroutine[Any, Any, Any]):
    """A bare coroutine is true, so a forgotten ``await`` would read as the owner's yes."""

    def __init__(self, work: Coroutine[Any, Any, Any]) -> None:
        self._work = work

    def __bool__(self) -> bool:
        self._work.close()
        raise TypeError("in an async function, this call needs an await")

    def __await__(self) -> Generator[Any, None, Any]:
        return self._work.__await__()

    def send(self, value: Any) -> Any:
        return self._work.send(value)

    def throw(self, *error: Any) -> Any:
        return self._work.throw(*error)

    def close(self) -> None:
        self._work.close()
