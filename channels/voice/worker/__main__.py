"""Serve requests from standard input until it closes, as it does however the hub ends."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from channels.voice import BadAudio
from channels.voice.frames import Header
from channels.voice.worker.jobs import Job, Line
from tau_core.errors import describe
from tau_core.language import use_language
from tau_core.secrets import protect_environment, scrub

JOBS_AT_ONCE = 4  # so that a short one gets in between the steps of a long one


def main(role: str, options: str, home: str, ui_language: str) -> None:
    use_language(ui_language)
    # Before any library is imported, since each reads them once.
    os.environ.update(json.loads(sys.stdin.buffer.readline())["variables"])
    protect_environment(os.environ)
    line = Line(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # what a library prints must not get between the frames
    jobs: dict[int, Job] = {}
    pool = ThreadPoolExecutor(JOBS_AT_ONCE)
    engine = pool.submit(_engine, role, json.loads(options), Path(home), line)

    def work(request: Header, payload: bytes) -> None:
        about, job = {"id": request["id"]}, jobs[request["id"]]
        try:
            job.step()
            run = getattr(engine.result(), request["job"])
            result, audio = run(job, payload, **request["arguments"])
            line.send(about | {"result": result}, audio)
        except Exception as error:
            is_bad_audio = isinstance(error, BadAudio)
            line.send(about | {"error": scrub(describe(error)), "bad_audio": is_bad_audio})
        finally:
            del jobs[request["id"]]

    for text in sys.stdin.buffer:
        request = json.loads(text)
        payload = sys.stdin.buffer.read(request["size"])
        if "id" in request:
            jobs[request["id"]] = Job(line)
            pool.submit(work, request, payload)
        elif job := jobs.get(request["cancel"]):
            job.cancel()


def _engine(role: str, options: Header, home: Path, line: Line) -> Any:
    if role == "hearing":
        from channels.voice.worker.hearing import Hearing

        return Hearing(options["model"], home, line)
    from channels.voice.worker.speaking import Speaking

    return Speaking(options["voices"], home, line)


try:
    main(*sys.argv[1:])
finally:
    os._exit(0)  # no job is waited for
