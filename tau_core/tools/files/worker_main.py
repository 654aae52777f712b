"""The worker's own side: do one job, within limits. It imports little, to start quickly."""

import contextlib
import json
import pickle
import resource
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from tau_core.errors import describe

if TYPE_CHECKING:
    from tau_core.tools.files.access import Place

MEMORY_LIMIT_BYTES = 2**30

T = TypeVar("T")


def on_file(place: "Place", job: Callable[..., T], /, *args: object, **kwargs: object) -> T:
    with place.open() as file:
        return job(file, *args, **kwargs)


def _serve() -> None:
    seconds, job, args, kwargs = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(seconds)  # the kernel keeps this limit, even if the hub is gone
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    try:
        answer = {"result": job(*args, **kwargs)}
    except MemoryError:
        answer = {"error": f"It needs more than {MEMORY_LIMIT_BYTES // 2**20:,} MB of memory."}
    except Exception as error:
        answer = {"error": describe(error)}
    sys.stdout.write(json.dumps(answer))


if __name__ == "__main__":
    _serve()
