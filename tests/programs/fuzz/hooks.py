"""Keep generated values from naming a file or a server. This runs inside schemathesis."""

import os

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    if not isinstance(body := case.body, dict):
        return
    if isinstance(files := body.get("files"), list):  # the hub would execute them
        body["files"] = [os.environ["EXTENSION"] if isinstance(f, str) else f for f in files]
    if case.path == "/extensions/runs" and case.meta.generation.mode.is_positive:
        body["window"] = os.environ["WINDOW"]
    if _is_text(body.get("zone")):  # it names a file of the time zone database
        body["zone"] = "Europe/Berlin"
    if _is_text(body.get("text")):  # a command such as /model can name another provider
        body["text"] = body["text"].replace("/", "|")


def _is_text(value):
    return isinstance(value, str) and value != ""
