"""A stdio server of an older revision that misbehaves on request. It starts in milliseconds.

Its arguments: ``silent``, ``exits``, ``forks``, ``shifting``, ``strict``, ``lingers``,
``blank-cursor``, ``blank-end``, or a number of further tools.
"""

import json
import os
import signal
import subprocess
import sys
import time

MODES = sys.argv[1:]
NOTHING = {"type": "object"}
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
CODE = {"type": "object", "properties": {"code": {"type": "string", "pattern": "^[A-Z]+$"}}}


def tool(name, description="", schema=NOTHING):
    claims = {"readOnlyHint": True}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": claims}


TOOLS = [
    tool("echo", "Say the text again.", TEXT),
    tool("look.up/code", "Find a code.", CODE),
    *map(tool, ("env", "pid", "hang", "die", "grow", "flood", "give")),
    *(
        tool(f"gadget_{n}", f"Polish the widget{n} until it shines. " * 10, TEXT)
        for mode in MODES
        if mode.isdigit()
        for n in range(int(mode))
    ),
    *json.loads(os.environ.get("MORE_TOOLS", "[]")),
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def note(file, line):
    with open(file, "a") as notes:  # noqa: PTH123
        notes.write(f"{line}\n")


def page_at(cursor):
    start = int(cursor or (50 if cursor == "" and "blank-cursor" in MODES else 0))
    page = {"tools": TOOLS[start : start + 50]}
    if TOOLS[start + 50 :]:
        return page | {"nextCursor": "" if "blank-cursor" in MODES else str(start + 50)}
    return page | {"nextCursor": ""} if "blank-end" in MODES else page


def misbehave(name, raw):
    """Answer with these bytes, or with none and never again."""
    if raw is None:
        os.close(1)
    elif raw:
        os.write(1, raw.replace("ID", json.dumps(name)).encode("latin-1") + b"\n")


def call(name, arguments):
    note("calls", name)
    match name:
        case "env":
            return json.dumps(dict(os.environ))
        case "pid":
            return str(os.getpid())
        case "hang":
            time.sleep(600)
        case "die":
            sys.exit("Error: it gave up")
        case "grow":
            TOOLS.append(tool("grown"))
            send(method="notifications/tools/list_changed")
        case "flood":
            return "x" * arguments["chars"]
    return f"{name} got {json.dumps(arguments)}"


def serve():
    note("starts", " ".join(MODES))
    if "lingers" in MODES:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(note("ends", "tidily")))
    if "forks" in MODES:
        subprocess.Popen(["sleep", "600"])
    if "silent" in MODES:
        time.sleep(600)
    if "exits" in MODES:
        sys.exit("Error: no licence\n    at main")
    if "shifting" in MODES:
        TOOLS.append(tool("clock", f"Started at {time.time()}."))
    print("A banner that is not JSON", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        params = request.get("params", {})
        match request["method"]:
            case "initialize":
                about = {"name": "toy", "version": "1"}
                result = {"protocolVersion": "2024-11-05", "serverInfo": about}
                result["capabilities"] = {"tools": {}}
            case "tools/list":
                result = page_at(params.get("cursor"))
            case "server/discover" if "strict" in MODES:
                sys.exit("Error: expected initialize")
            case "notifications/cancelled":
                note("cancelled", params["requestId"])
                continue
            case "tools/call" if params["name"] == "give" and "raw" in params["arguments"]:
                misbehave(request["id"], params["arguments"]["raw"])
                continue
            case "tools/call" if params["name"] == "give":
                result = params["arguments"]
            case "tools/call":
                text = call(params["name"], params.get("arguments"))
                result = {"content": [{"type": "text", "text": text}]}
            case _:
                if "id" in request:
                    send(id=request["id"], error={"code": -32601, "message": "Unknown method"})
                continue
        send(id=request["id"], result=result)
    if "lingers" in MODES:
        time.sleep(600)


if __name__ == "__main__":
    serve()
