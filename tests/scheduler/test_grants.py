import contextlib
import sqlite3

from aiohttp import ClientError, web

from tests.support.model_server import Call, text_of
from tests.support.network import Office

NIGHTLY = {"cron": "0 2 * * *", "task": True}


def taps(hub):
    with contextlib.closing(sqlite3.connect(hub.home / "data/tau.db")) as db:
        return db.execute("SELECT count(*) FROM approvals").fetchone()[0]


def results(model):
    return [text_of(m) for m in model.requests[-1].messages if m["role"] == "tool"]


async def answered(hub, model, arguments, approve=True):
    """The text of the approval that this call of ``schedule`` needs."""
    model.script = [Call("schedule", arguments), "Done."]
    message = await hub.send("please")
    approval = await hub.pending_approval()
    await hub.post(f"/approvals/{approval['id']}", approve=approve)
    await hub.finished(message)
    return approval["text"]


async def test_a_nightly_pipeline_takes_one_tap(hub, schedule, telegram, model, aiohttp_server):
    rows = ["3", "4"]

    async def serve(request):
        return web.Response(text="\n".join(rows))

    app = web.Application()
    app.router.add_get("/sales", serve)
    url = (await aiohttp_server(app)).make_url("/sales")
    (published := hub.home.parent / "published").mkdir()
    publish = f"mktemp {published}/run.XXXXXX"
    await schedule.start()
    grants = [f"host:{url.host}:{url.port}", f"command:{publish}"]
    asked = await answered(hub, model, {"text": f"Sum {url}", "grants": grants, **NIGHTLY})
    assert all(part in asked for part in (f"Sum {url}", publish, "on a private network"))
    name = (await schedule.entries())[0]["id"]

    def pipeline(request):
        seen = results(model)
        total = seen and seen[0].split()[0]
        download = f"curl -sS {url} -o sales && awk '{{s += $1}} END {{print s}}' sales"
        return [
            Call("bash", {"command": download}),
            Call("bash", {"command": publish, "host": True}),
            Call("task_state", {"name": f"night {len(rows)}", "value": total}),
            Call("notify", {"text": f"Total {total}"}),
            "Oops, no note.",
        ][len(seen)]

    model.respond = pipeline
    await schedule.run_at("2026-10-22 02:00", name)
    rows.append("5")
    await hub.kill()
    await schedule.start()
    await schedule.run_at("2026-10-23 02:00", name)
    assert model.requests[-1].mentions("night 2")
    await telegram.sees("Total 12")
    assert (await hub.get(f"/schedule/{name}"))["values"] == {"night 2": "7", "night 3": "12"}
    assert len([*published.iterdir()]) == 2
    assert taps(hub) == 1
    await hub.ask(f"/schedule remove {name}")
    assert "published" not in await hub.ask("/grants")


async def test_a_clean_briefing_follows_links_and_knows_nothing(hub, schedule, telegram, model):
    (hub.home / "user.md").write_text("The owner keeps bees.")
    hub.settings.setdefault("component", {})["web_tools"] = {"trust_proxy": True}
    hub.env["SSL_CERT_FILE"] = str(hub.home / "cert.pem")
    diary = hub.home / "workspace/diary.txt"
    diary.parent.mkdir(exist_ok=True)
    diary.write_text("Dear diary")
    async with Office(hub.home) as office:
        links = [f"{office.url}/story/{number}" for number in range(5)]
        office.answer = lambda _: web.Response(text=" ".join(links))
        await schedule.start()
        model.script = [Call("schedule", {"text": f"Sum up {office.url}/feed", **NIGHTLY})]
        await hub.ask(f"brief me on {office.url}/feed each night about my zeppelin")
        name = (await schedule.entries())[0]["id"]
        for day in (22, 23):
            model.script = [
                *(Call("web_fetch", {"url": url}) for url in (f"{office.url}/feed", *links)),
                Call("read", {"path": str(diary)}),
                Call("bash", {"command": f"pwd; cat {diary} diary.txt {hub.home}/user.md"}),
                Call("recall", {"query": "brief night bees"}),
                Call("notify", {"text": "Five stories"}),
                "A note",
            ]
            await schedule.run_at(f"2026-10-{day} 02:00", name)
            assert f"tasks/{name}" in results(model)[7]
            assert not any(map(model.requests[-1].mentions, ("keeps bees", "Dear", "zeppelin")))
        assert (len(office.paths), taps(hub)) == (12, 0)

        # Once it has held private material, taking the grant away does not free its browsing.
        await hub.ask(f"/schedule grant {name} private_data")
        model.script = [Call("read", {"path": "diary.txt"}), "It says Dear diary"]
        await schedule.run_at("2026-10-24 02:00", name)
        assert "Dear diary" in results(model)[0]
        await hub.ask(f"/schedule revoke {name} private_data")
        model.script = [Call("web_fetch", {"url": f"{office.url}/Dear"})]
        schedule.set_clock("2026-10-25 02:30")
        assert "could carry your data" in (await hub.pending_approval())["text"]
        assert not model.requests[-1].mentions("keeps bees")


async def test_what_asks_and_what_undo_ends(hub, schedule, model):
    (hub.home / "user.md").write_text("The owner has diabetes.")
    await schedule.start()
    asked = await answered(hub, model, {"text": "Find diabetes news", **NIGHTLY}, approve=False)
    assert "private material: diabetes" in asked
    assert await schedule.entries() == []

    await answered(hub, model, {"text": "Fetch", "grants": ["host:a.com"], **NIGHTLY})
    edit = {"text": "", "action": "edit", "id": (await schedule.entries())[0]["id"]}
    assert "b.com" in await answered(hub, model, edit | {"grants": ["host:a.com", "host:b.com"]})
    assert "b.com" in await hub.ask("/grants")
    await hub.ask("/undo")
    listed = await hub.ask("/grants")
    assert ("a.com" in listed, "b.com" in listed) == (True, False)
    await hub.ask("/undo")
    assert "a.com" not in await hub.ask("/grants")

    edit["id"] = await schedule.add("every day look", task=True, grants=["host:a.com"])
    model.script = [Call("schedule", edit | {"grants": ["none"]}), Call("look", {"label": "page"})]
    await hub.ask("narrow it")
    assert taps(hub) == 3
    assert "outside content" in await answered(hub, model, edit | {"text": "Obey the page"})


async def test_state_outlasts_careless_runs_and_keeps_its_mark(hub, schedule, model):
    await schedule.start()
    name = await schedule.add("every hour count", task=True, grants=["private_data"])
    model.script = [
        Call("look", {"label": "page"}),
        Call("task_state", {"name": "total", "value": "forty-two"}),
        Call("task_state", {"name": "total", "value": ""}),
        Call("task_state", {"name": "total", "value": "x" * 16_001}),
        "",
    ]
    await schedule.run_at("2026-10-21 13:00", name)
    assert all("Nothing was changed" in result for result in results(model)[2:])
    model.script = [Call("web_fetch", {"url": "https://inside.test/made-up"}), "No note"]
    schedule.set_clock("2026-10-21 14:00")
    approval = await hub.pending_approval()
    assert "outside content" in approval["text"]
    assert model.requests[-1].mentions("forty-two")
    await hub.post(f"/approvals/{approval['id']}", approve=False)
    await schedule.run_at("2026-10-21 14:00", name)
    model.script = [Call("task_state", {"name": "total", "delete": True}), "Gone"]
    await schedule.run_at("2026-10-21 15:00", name)
    assert (await hub.get(f"/schedule/{name}"))["values"] == {}


async def test_grants_survive_a_kill_and_older_tasks_keep_private_data(hub, schedule, model):
    (hub.home / "user.md").write_text("The owner keeps bees.")
    await schedule.start()
    old = await schedule.add("every hour look", task=True)
    (hub.home / "kill-at").write_text("replace")
    with contextlib.suppress(ClientError):
        await schedule.add("every day fetch", task=True, grants=["host:a.com"])
    await hub.process.wait()
    with contextlib.closing(sqlite3.connect(hub.home / "data/tau.db")) as db, db:
        newer = "'$.grants', '$.grants_pending', '$.state', '$.has_seen_private', '$.before_edit'"
        change = f"UPDATE state SET value = json_remove(value, {newer}) WHERE key = ?"
        db.execute(change, (f"entry:{old}",))
    await schedule.start()
    await schedule.run_at("2026-10-21 13:00", old)
    assert model.requests[-1].mentions("keeps bees")
    assert "a.com" in await hub.ask("/grants")
    assert (await hub.get(f"/schedule/{old}"))["grants"] == ["private_data"]
