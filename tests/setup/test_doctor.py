import json
import signal
import socket
import sqlite3
from contextlib import closing

import pytest

BASE = "hub.control_port = 0\n"


def by_check(report, status):
    """Each finding of this status, as text under the name of its check."""
    findings = json.loads(report)["findings"]
    assert all(finding["fix"] for finding in findings if finding["status"] != "ok")
    found = {}
    for finding in findings:
        if finding["status"] == status:
            text = f"{finding['message']} {finding['fix']}\n"
            found[finding["check"]] = found.get(finding["check"], "") + text
    return found


@pytest.fixture
def doctor(cli, home):
    cli("init")

    def run(status, settings=""):
        (home / "tau.toml").write_text(BASE + settings)
        result = cli("doctor", "--json")
        assert result.exit_code == (not json.loads(result.stdout)["ok"])
        assert result.exit_code == (status == "failure")
        return by_check(result.stdout, status)

    return run


def test_a_new_home_passes_with_no_hub_and_no_channel(doctor):
    notes = doctor("note")
    assert "tau hub start" in notes["hub"]
    assert "TELEGRAM_BOT_TOKEN" in notes["service telegram"]
    assert list(doctor("warning")) == ["role brain"]


def test_a_key_that_is_kept_from_another_host_is_pointed_out(doctor, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "only-for-openai")
    role = '[models.roles.brain]\nprovider = "openai"\nmodel_id = "m"\nbase_url = "https://o.test"'
    assert "api_key_env" in doctor("warning", role)["role brain"]


def test_a_missing_home_is_not_created(cli, home):
    home.rmdir()
    assert "tau init" in by_check(cli("doctor", "--json").stdout, "warning")["config"]
    assert not home.exists()


@pytest.mark.parametrize(
    ("settings", "check", "cause"),
    [
        ("ui.langauge = 'tr'", "config", "line 2: unknown key 'ui.langauge'"),
        ("models.roles.fast.provider = 'anthropic'", "role fast", "needs ANTHROPIC_API_KEY"),
        ("models.roles.brain.provider = 'nope'", "role brain", "Unknown model provider 'nope'"),
        ("sessions.backend = 'nope'", "sessions", "Unknown session backend 'nope'"),
        ("component.telegram.allowed_user = [1]", "service telegram", "mean 'allowed_users'?"),
    ],
)
def test_a_wrong_setting_fails_its_own_check(doctor, settings, check, cause):
    failures = doctor("failure", settings)
    assert list(failures) == [check]
    assert cause in failures[check]


def test_names_that_nothing_provides_are_warnings(doctor):
    warnings = doctor(
        "warning",
        "components.context = ['moon']\n"
        "components.tools.disabled = ['current_time', 'bsah', 'dist:gone']",
    )
    assert "Unknown context source 'moon'" in warnings["config"]
    assert [line.split("'")[1] for line in warnings["tools"].splitlines()] == ["bsah", "dist:gone"]


def test_a_mistyped_name_and_an_open_env_file_are_pointed_out(doctor, home):
    (home / ".env").write_text("ANTROPIC_API_KEY=canary-value\nCANARY0PASTED==\n")
    (home / ".env").chmod(0o644)
    warnings = doctor("warning")
    assert "Did you mean 'ANTHROPIC_API_KEY'?" in warnings["env"]
    assert "chmod 600" in warnings["privacy"]
    assert "canary" not in str(warnings).lower()


def test_an_unreadable_persona_fails(doctor, home):
    (home / "user.md").write_text("Me", encoding="utf-16")
    assert "user.md is not UTF-8" in doctor("failure")["persona"]


def test_a_damaged_database_fails(doctor, home):
    with closing(sqlite3.connect(home / "data/tau.db")) as database:
        database.execute("CREATE TABLE t AS SELECT zeroblob(50000)")
    assert "tau.db is sound" in doctor("ok")["data"]
    (home / "data/tau.db").write_bytes((home / "data/tau.db").read_bytes()[:9000])
    assert "tau.db is damaged" in doctor("failure")["data"]


def test_a_file_in_place_of_the_data_folder_fails(doctor, home):
    (home / "data").rmdir()
    (home / "data").touch()
    assert "is not a folder" in doctor("failure")["data"]


def test_a_busy_port_is_pointed_out(cli, home):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        (home / "tau.toml").write_text(f"hub.control_port = {port}")
        result = cli("doctor")
    assert f"could not listen on port {port}: Address already in use" in result.stdout
    assert result.exit_code == 0


def test_it_builds_no_client_starts_no_service_and_shows_no_secret(site, home):
    source = """
        def model(role, env):
            raise SystemExit("a client was built")
        model.required_env = [["KIT_KEY"]]

        class Service:
            name = "x"
            def __init__(self, config): ...
            async def start(self, hub): raise SystemExit("started")
            async def stop(self): ...

        def leak(config):
            raise ValueError("\\x1b[2J" + config.env["KIT_KEY"])
    """
    site.add(
        "kit",
        source,
        providers={"x": "model"},
        hub_services={"x": "Service"},
        context={"x": "leak"},
    )
    (home / "tau.toml").write_text(BASE + "models.roles.brain.provider = 'x'")
    (home / ".env").write_text("KIT_KEY=canary-value")
    report = site.tau("doctor", "--json").stdout
    assert {"role brain", "service x"} <= set(by_check(report, "ok"))
    assert "ValueError:  [2J[redacted]" in by_check(report, "failure")["context x"]
    assert "canary" not in report


async def test_it_changes_nothing_in_a_home_that_a_hub_has_used(hub, snapshot):
    for end in (hub.stop, hub.kill):
        await hub.start()
        await hub.ask("hello")
        await end()
        before = snapshot()
        assert (await hub.tau("doctor")).code == 0
        assert snapshot() == before


async def test_a_running_hub_is_asked_for_its_services(hub, site):
    source = """
        class Fails:
            name = "fails"
            def __init__(self, config): ...
            async def start(self, hub): raise OSError("no lamp")
            async def stop(self): ...

        class Limps(Fails):
            name = "limps"
            async def start(self, hub): hub.report_trouble("weak signal")
    """
    site.add("kit", source, hub_services={"fails": "Fails", "limps": "Limps"})
    hub.env["PYTHONPATH"] = str(site.folder)
    await hub.start()
    await hub.service("fails", "failed")
    await hub.service("limps", "degraded")
    done = await hub.tau("doctor", "--json")
    assert done.code == 1
    assert list(by_check(done.out, "failure")) == ["hub service fails"]
    assert "no lamp" in by_check(done.out, "failure")["hub service fails"]
    assert "weak signal" in by_check(done.out, "warning")["hub service limps"]
    assert "hub service telegram" in by_check(done.out, "note")


async def test_a_frozen_hub_fails_without_holding_the_doctor_up(hub):
    await hub.start()
    hub.process.send_signal(signal.SIGSTOP)
    done = await hub.tau("doctor", "--json")
    assert "no answer within 1 s" in by_check(done.out, "failure")["hub"]


async def test_an_extension_that_fails_is_named(hub, home):
    (home / "extensions").mkdir()
    (home / "extensions/lamp.py").write_text("import no_such_module")
    await hub.start()
    await hub.service("extensions", "degraded")
    done = await hub.tau("doctor", "--json")
    assert "lamp.py" in by_check(done.out, "failure")["hub service extensions"]
