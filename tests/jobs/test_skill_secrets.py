"""A skill's key away from the chat: in a job, and in a scheduled task."""

from tests.jobs.test_jobs import job, reports
from tests.scheduler.conftest import schedule as schedule
from tests.scheduler.test_grants import results, taps
from tests.skills.conftest import put as put
from tests.skills.conftest import skill as skill
from tests.skills.test_secrets import CURL, KEY
from tests.skills.test_secrets import serve as serve
from tests.support.model_server import Call
from tests.support.network import make_certificate
from tests.support.waiting import until


async def test_a_job_and_a_private_task_use_it_unasked(hub, schedule, model, skill, put, serve):
    sea = await serve(ssl=make_certificate(hub.home))
    put(".env", f"SEA={KEY}\n")
    hub.env["SSL_CERT_FILE"] = str(hub.home / "cert.pem")
    hub.settings["components"]["hub"]["services"] += ["skills", "jobs"]
    skill("workspace/tides", f"description: Tide times\nsecrets: {{SEA: ['{sea.host}']}}")
    await schedule.start()
    message = await hub.send("/install tides")
    await hub.post(f"/approvals/{(await hub.pending_approval())['id']}", approve=True)
    await hub.finished(message)

    fetch = f"{CURL} https://{sea.host}/tides"
    await hub.ask(job(fetch))
    await until(lambda: "High at noon" in "".join(reports(model)))
    name = await schedule.add("today 13:00 tides", task=True, grants=["private_data"])
    model.script = [Call("bash", {"command": fetch}), "Done."]
    await schedule.run_at("2026-10-21 13:00", name)
    assert (results(model), taps(hub)) == (["High at noon"], 1)

    name = await schedule.add("today 14:00 tides", task=True, grants=[f"host:{sea.host}"])
    model.script = [Call("bash", {"command": f"echo key=$SEA.; {fetch}"}), "Done."]
    await schedule.run_at("2026-10-21 14:00", name)
    assert "key=." in results(model)[0]
    assert "High at noon" not in results(model)[0]
    assert not any(request.mentions(KEY) for request in model.requests)
