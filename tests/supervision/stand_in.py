"""Stands in for systemctl, loginctl and launchctl: ``stand_in.py FOLDER PROGRAM ARGUMENT...``.

It runs a job as its file says, with no other environment. Files in FOLDER are its state.
"""

import fcntl
import os
import plistlib
import shlex
import signal
import subprocess
import sys
from pathlib import Path

folder, program, *arguments = Path(sys.argv[1]), *sys.argv[2:]
running, loaded = folder / "pid", folder / "loaded"


def fail(status, message):
    print(message, file=sys.stderr)
    sys.exit(status)


def stop():
    if running.exists():
        with running.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.kill(int(file.read()), signal.SIGTERM)
                fcntl.flock(file, fcntl.LOCK_EX)
        running.unlink()


def start(command, env, output):
    stop()
    with running.open("w") as file, Path(output).open("a") as log:
        fcntl.flock(file, fcntl.LOCK_EX)  # the job holds this until it ends
        streams = {"stdin": file, "stdout": log, "stderr": log}
        job = subprocess.Popen(command, env=env, cwd="/", start_new_session=True, **streams)
        file.write(str(job.pid))


def systemctl(user, verb, *rest):
    assert user == "--user"
    if (folder / "no-bus").exists():
        fail(1, "Failed to connect to bus: No medium found")
    if verb == "enable":
        known = Path.home() / ".config/systemd/user" / Path(rest[0]).name
        if not known.exists():
            if "/" not in rest[0]:
                fail(1, f"Failed to enable unit: Unit file {rest[0]} does not exist.")
            known.parent.mkdir(parents=True)
            known.symlink_to(rest[0])
    elif verb == "stop":
        stop()
    elif verb == "restart":
        unit = (Path.home() / ".config/systemd/user" / rest[-1]).read_text().replace("%%", "%")
        lines = [line.partition("=") for line in unit.splitlines()]
        [command] = [shlex.split(value) for key, _, value in lines if key == "ExecStart"]
        env = [
            shlex.split(value)[0].split("=", 1) for key, _, value in lines if key == "Environment"
        ]
        start(command, dict(env) | {"HOME": str(Path.home())}, folder / "journal")


def loginctl(*rest):
    if "enable-linger" not in rest:
        print("Linger=yes" if (folder / "linger").exists() else "Linger=no")
    elif (folder / "no-linger").exists():
        fail(1, "Could not enable linger: Access denied")
    else:
        (folder / "linger").touch()


def launchctl(verb, *rest):
    if (folder / "no-desktop").exists():
        fail(125, "125: Domain does not support specified action")
    if verb == "bootstrap":
        if refusal := next(folder.glob("refusal-*"), None):
            refusal.unlink()
        if refusal or loaded.exists():
            fail(5, "Bootstrap failed: 5: Input/output error")
        loaded.write_bytes(Path(rest[-1]).read_bytes())
    if verb != "enable" and not loaded.exists():
        fail(113, "Could not find service in domain")
    if verb in ("bootstrap", "kickstart"):
        job = plistlib.loads(loaded.read_bytes())
        env = job["EnvironmentVariables"] | {"HOME": str(Path.home())}
        start(job["ProgramArguments"], env, job["StandardErrorPath"])
    elif verb == "bootout":
        stop()
        loaded.unlink()


with (folder / "calls").open("a") as calls:
    print(program, *arguments, file=calls)
{"systemctl": systemctl, "loginctl": loginctl, "launchctl": launchctl}[program](*arguments)
