"""The files that tell systemd and launchd how to run the hub."""

import os
import re
import sys
from pathlib import Path

from hub.supervision.logs import stray_file
from tau_core.errors import StorageError, TauError, explaining
from tau_core.home import Home, write_atomically
from tau_core.unit import service_name, tau_command

HUNG_AFTER_S = 60
RESTART_AFTER_S = 3
STOPPED_WITHIN_S = 10
PERMANENT_ERROR = 78  # EX_CONFIG

_STANDARD_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")
# Controls, surrogates and noncharacters: systemd drops a line that holds one, and XML bars most.
_NOT_TEXT = r"[\x00-\x1f\x7f\ud800-\udfff\ufdd0-\ufdef{}]".format(
    "".join(chr(plane << 16 | end) for plane in range(17) for end in (0xFFFE, 0xFFFF))
)


def environment(home: Home) -> dict[str, str]:
    """What the hub takes along from the installing shell."""
    folders = [*os.get_exec_path(), str(Path(sys.executable).parent), *_STANDARD_FOLDERS]
    variables = {
        "TAU_HOME": str(home.root),
        "TAU_PROFILE": os.environ.get("TAU_PROFILE", ""),
        "PATH": _search_path(folders),
        "PYTHONPATH": _search_path(os.environ.get("PYTHONPATH", "").split(os.pathsep)),
    }
    for text in (sys.executable, *variables.values()):
        if re.search(_NOT_TEXT, text):
            raise TauError(f"A service file cannot hold {text!r}: it is not plain UTF-8 text.")
    return {name: value for name, value in variables.items() if value}


def systemd_unit(home: Home) -> str:
    variables = "\n".join(f"Environment={_quote(f'{n}={v}')}" for n, v in environment(home).items())
    return f"""\
# Written by `tau hub install`. Put changes in a drop-in: systemctl --user edit {service_name(home)}
[Unit]
Description=tau hub
# Never give up: the hub needs several crashes to find the message that causes them.
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={_command_line("run", "--under", "systemd")}
ExecReload={_command_line("reload")}
{variables}
Restart=on-failure
RestartSec={RESTART_AFTER_S}
# An error that only the owner can mend; `tau hub status` shows it.
RestartPreventExitStatus={PERMANENT_ERROR}
WatchdogSec={HUNG_AFTER_S}
# This leaves a traceback in the log, and no core dump with secrets in it.
WatchdogSignal=SIGALRM
KillMode=mixed
TimeoutStopSec={STOPPED_WITHIN_S}
# A tool that runs out of memory does not take the hub with it.
OOMPolicy=continue
SyslogIdentifier={service_name(home)}

[Install]
WantedBy=default.target
"""


def launchd_plist(home: Home) -> str:
    return launch_agent(
        home,
        service_name(home),
        tau_command("hub", "run", "--under", "launchd"),
        KeepAlive={"SuccessfulExit": False},
        ThrottleInterval=RESTART_AFTER_S,
        ExitTimeOut=STOPPED_WITHIN_S,
        ProcessType="Interactive",  # anything else has its processor and disk time throttled
        SoftResourceLimits={"NumberOfFiles": 4096},
        StandardOutPath=str(stray_file(home)),
        StandardErrorPath=str(stray_file(home)),
    )


def launch_agent(home: Home, label: str, command: list[str], **keys: object) -> str:
    """The property list of a job that starts at login."""
    import plistlib

    job = {
        "Label": label,
        "ProgramArguments": command,
        "EnvironmentVariables": environment(home),
        "RunAtLoad": True,
    }
    return plistlib.dumps(job | keys, sort_keys=False).decode()


def agent_file(label: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"


def save(file: Path, text: str) -> None:
    with explaining("write", file, StorageError):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, text, 0o644)  # launchd loads no file that others may write


def delete(file: Path) -> None:
    with explaining("remove", file, StorageError):
        file.unlink(missing_ok=True)


def _search_path(folders: list[str]) -> str:
    return os.pathsep.join(dict.fromkeys(f for f in folders if f.startswith("/")))


def _command_line(*arguments: str) -> str:
    program, *rest = tau_command("hub", *arguments)
    if re.search(r"""["'\\]""", program):
        raise TauError(f"systemd cannot run {program}: its path holds a quote or a backslash.")
    literally = ":" * ("$" in program)
    return " ".join([_quote(literally + program), *rest])


def _quote(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
