"""The logic, without Qt or a hub."""

import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from menubar.alerts import Alerts
from menubar.login import Login
from menubar.menu import APPROVALS_LISTED, build_menu
from menubar.state import Crash, Mood, Snapshot
from menubar.wording import LINE_CHARS, format_moment, format_uptime, one_line
from tau_core.language import use_language

NOW = datetime(2030, 6, 15, 12).astimezone()
NEITHER = Login(False, False)
WORKING, KEPT = {"reason": ""}, {"reason": "The model is away."}


def up(state="running", reason="", storage_fault=None, **fields):
    services = {"scheduler": {"state": state, "reason": reason}}
    status = {"uptime_s": 7500, "storage_fault": storage_fault, "services": services}
    return Snapshot(status=status, **fields)


def approval(name="a1", text="Run bash?\ncommand: ls", scopes=("once",)):
    return {"id": name, "tool": "bash", "text": text, "scopes": scopes}


def menu(snapshot, login=NEITHER, busy=False):
    return {row.key: row for row in build_menu(snapshot, login, busy, NOW) if row.text}


def verbs(rows):
    return {row.verb for row in rows} - {None}


@pytest.mark.parametrize(
    ("snapshot", "mood"),
    [
        (Snapshot(), Mood.DOWN),
        (up(), Mood.IDLE),
        (up("not_configured"), Mood.IDLE),
        (up("starting"), Mood.IDLE),
        (up(turns=[WORKING]), Mood.THINKING),
        (up(turns=[KEPT]), Mood.DEGRADED),
        (up("waiting"), Mood.DEGRADED),
        (up("failed", turns=[WORKING]), Mood.DEGRADED),
        (up(storage_fault="The disk is full."), Mood.DEGRADED),
        (up("failed", turns=[WORKING], approvals=[approval()]), Mood.APPROVAL),
    ],
)
def test_mood(snapshot, mood):
    assert snapshot.mood == mood


def test_the_whole_menu():
    snapshot = up(
        "degraded",
        "One entry is damaged.",
        spending={"spent_usd": 0.0042, "cap_usd": 5},
        reminder={"next": (NOW + timedelta(days=1)).isoformat(), "text": "tea\t{x}"},
        crash=Crash(1, 0, NOW.timestamp() - 3600),
    )
    assert [row.text for row in menu(snapshot).values()] == [
        "tau needs attention",
        "Up for 2 h 5 min",
        "scheduler: degraded (One entry is damaged.)",
        "Spent today: $0.0042 of $5.00",
        "Next reminder: tomorrow 12:00, tea {x}",
        "Last crash: today 11:00",
        "Services",
        "Open chat",
        "Open logs",
        "Start the hub",
        "Stop the hub",
        "Restart the hub",
        "Start at login",
        "Quit TauBar",
    ]


@pytest.mark.parametrize(
    ("snapshot", "busy", "offered"),
    [
        (Snapshot(), False, "logs start login quit"),
        (Snapshot(is_stuck=True), False, "logs stop restart login quit"),
        (up(), False, "chat logs stop restart login quit"),
        (up(), True, "chat logs"),
    ],
)
def test_only_what_can_work_is_offered(snapshot, busy, offered):
    assert verbs(menu(snapshot, busy=busy).values()) == set(offered.split())


def test_a_long_reason_is_cut_and_can_be_read_whole():
    row = menu(Snapshot(why_down="why " * 100))["fault 0"]
    assert len(row.text) <= LINE_CHARS
    assert (row.verb, row.subject) == ("read", "why " * 100)


def test_login_is_ticked_only_when_both_start():
    assert menu(up(), Login(True, True))["login"].checked
    half = menu(up(), Login(hub=True, taubar=False))["login"]
    assert (half.checked, half.text) == (False, "Start at login (now only the hub)")


@pytest.mark.parametrize(
    "value", ["a && b", "a_b", "<b>", "a  b", "a\tb", "a\n    b", "x" * 60, "a" + "\nb: c" * 5]
)
def test_what_a_menu_could_garble_is_approved_only_in_a_window(value):
    rows = menu(up(approvals=[approval(text=f"Run bash?\ncommand: {value}")]))
    assert verbs(rows["approval a1"].children) == {"review", "deny"}


@given(st.text(max_size=80) | st.text("ab \n", max_size=20))
def test_approve_stands_only_under_the_whole_text(value):
    text = f"Run bash?\ncommand: {value}"
    rows = menu(up(approvals=[approval(text=text)]))
    children = rows["approval a1"].children
    shown = "\n".join(row.text for row in children if row.key.startswith("line"))
    assert shown == text or "approve" not in verbs(children)
    assert "approve" not in verbs(rows.values())


@given(st.text(max_size=600))
def test_one_line_is_short_and_printable(text):
    assert one_line(text).isprintable()
    assert len(one_line(text)) <= LINE_CHARS


def test_a_flood_of_approvals_is_counted():
    rows = menu(up(approvals=[approval(f"a{n}") for n in range(APPROVALS_LISTED + 90)]))
    assert rows["more"].text == "90 more after these"


def test_times():
    assert [*map(format_uptime, (59, 60, 90_000))] == [
        "Up for under a minute",
        "Up for 1 min",
        "Up for 1 d 1 h",
    ]
    assert format_moment(NOW - timedelta(days=1), NOW) == "yesterday 12:00"
    assert format_moment(NOW + timedelta(days=2), NOW) == "2030-06-17 12:00"


def test_an_approval_is_told_once_across_a_reconnect():
    alerts, asking = Alerts(since=15), up(approvals=[approval()])
    two = replace(asking, approvals=[approval(), approval("a2")])
    told = [alerts.news_in(each) for each in (asking, asking, Snapshot(), asking, two)]
    assert [[alert.approval for alert in news] for news in told] == [["a1"], [], [], [], ["a2"]]


def test_a_crash_is_told_once_and_an_old_one_never():
    alerts, old = Alerts(since=15), Crash(1, 10, 11)
    story = (up(crash=old), Snapshot(crash=Crash(2, 20, 21)), up(crash=Crash(2, 20, 25)))
    assert [len(alerts.news_in(each)) for each in story] == [0, 1, 0]


def test_a_crash_before_taubar_started_is_no_news_when_the_hub_comes_up():
    alerts = Alerts(since=15)
    assert not alerts.news_in(Snapshot())
    assert not alerts.news_in(up(crash=Crash(1, 10, 11)))


def test_turkish():
    use_language("tr")
    assert menu(up())["uptime"].text == "2 saat 5 dakikadır açık"


def test_qt_is_imported_only_when_the_command_runs():
    code = "import sys, menubar.cli, menubar.watcher, menubar.menu; print('PySide6' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_an_extensions_question_is_answered_with_yes_or_no():
    question = approval("q", "lamp asks: Switch it on?") | {"tool": ""}
    rows = menu(up(approvals=[question]))
    assert rows["mood"].text == "tau has a question"
    answers = {row.verb: row.text for row in rows["approval q"].children}
    assert (answers["approve"], answers["deny"]) == ("Yes", "No")


def test_each_scope_that_is_offered_has_a_line_under_the_text():
    rows = menu(up(approvals=[approval(scopes=["once", "request", "always"])]))
    offered = [(r.text, r.scope) for r in rows["approval a1"].children if r.verb == "approve"]
    assert offered == [("Approve", "once"), ("For this request", "request"), ("Always", "always")]
