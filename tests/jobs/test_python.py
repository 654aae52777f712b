"""The sandbox's Python, from its first use to a chart."""

import asyncio
import io
import json
import zipfile

import pytest
from PIL import Image

from tau_core.home import Home
from tau_core.sandbox.python import Python
from tau_core.sandbox.python_libraries import LIBRARIES
from tests.support.model_server import Call, text_of
from tests.support.python import set_up_python
from tests.support.waiting import until

MAKE_SHEET = """python -c 'import pandas
rows = {"Shop": ["Market", "Café", "Market"], "Paid": [30, 12, 45]}
pandas.DataFrame(rows).to_excel("made.xlsx")'
"""
DRAW = """python3 - <<'END'
import pandas
sums = pandas.read_excel({path!r}).groupby("Shop").Paid.sum()
sums.plot.bar(color="red", rot=0, title="Spending").figure.savefig("chart.png")
END"""


def write_wheel(folder, name):
    folder.mkdir(exist_ok=True)
    info = f"{name}-1.dist-info"
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"def main(): print('this is {name}')")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        wheel.writestr(f"{info}/RECORD", "")


async def run(hub, command, conversation="main", **more):
    """What the model is told."""
    text = f"use bash {json.dumps({'command': command, **more})}"
    message = await hub.send(text, conversation=conversation)

    async def ended():
        return (await hub.get(f"/messages/{message}"))["state"] != "open"

    await until(ended, within_s=120)
    return (await hub.finished(message))["replies"][0]["text"]


@pytest.fixture(autouse=True)
def whole_results(model):
    echo = model.respond
    model.respond = lambda request: (
        text_of(last) if (last := request.messages[-1])["role"] == "tool" else echo(request)
    )


@pytest.mark.timeout(400)  # with an empty cache, it waits for the download
async def test_a_spreadsheet_comes_back_as_a_chart_without_a_tap(hub, home, model, telegram):
    await set_up_python(home)
    await hub.start()
    await run(hub, MAKE_SHEET, "other")
    sheet = telegram.upload((home / "workspace/made.xlsx").read_bytes(), file_name="bank.xlsx")

    def draw(request):
        tools = {tool["function"]["name"]: str(tool) for tool in request.body["tools"]}
        assert all(library in tools["bash"] for library in LIBRARIES)
        words = text_of(request.messages[-1]).split()
        path = next(word for word in words if "bank.xlsx" in word and "/" in word)
        return Call("bash", {"command": DRAW.format(path=path.strip("[](),.:;"))})

    model.script = [draw, Call("send_file", {"path": "chart.png"}), "Mostly the market."]
    telegram.say(document=sheet, caption="chart my spending")
    photo = await until(lambda: next((s for s in telegram.replies() if s.file), None), 60)
    colours = Image.open(io.BytesIO(photo.file[1])).convert("RGB").getcolors(2**24)
    assert photo.kind == "photo"
    assert {colour: count for count, colour in colours}[255, 0, 0] > 20_000
    assert not [event for event in hub.events if event["type"] == "approval"]

    write_wheel(home / "workspace/wheels", "extra")
    assert "Successfully installed" in await run(hub, "pip install --no-index -f wheels extra")
    await hub.restart_after_kill()
    assert await run(hub, "extra && python -c 'import extra, openpyxl'") == "this is extra"
    python = Python(Home(home))
    for place in (python.libraries, python.read_only / "bin"):
        assert "Exit status" in await run(hub, f"touch {place}/planted")
        assert not (place / "planted").exists()


@pytest.mark.timeout(400)
async def test_the_libraries_are_fetched_once_when_python_is_first_used(hub, home, tmp_path):
    python, wheels = Python(Home(home)), tmp_path / "wheels"
    hub.env |= {
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(wheels),
    }
    await hub.start()
    assert await run(hub, "echo python") == "python"
    assert [entry.name for entry in python.read_only.iterdir()] == ["bin"]

    offline = await run(hub, "python -c 'print(6 * 7)'")
    assert offline.startswith("42\n")
    assert "could not be fetched" in offline
    assert "pandas" in offline.partition("The cause:")[2]

    for name in LIBRARIES:
        write_wheel(wheels, name)
    await hub.restart_after_kill()
    (home / "workspace/script").write_text("#!/usr/bin/env python3\nimport pandas; pandas.main()")
    (home / "workspace/script").chmod(0o755)
    await hub.send('use bash {"command": "./script"}')
    await until(lambda: list(python.read_only.glob("draft-*/bin")))
    await hub.restart_after_kill()
    assert not python.libraries.exists()

    hub.events.clear()
    both = asyncio.gather(*(run(hub, "./script", name, timeout_s=3) for name in ("a", "b")))
    await until(lambda: "Setting up Python" in str(hub.events))
    assert await run(hub, "echo meanwhile", "c") == "meanwhile"
    assert not python.libraries.exists()
    assert await both == ["this is pandas"] * 2
    assert sorted(entry.name for entry in python.read_only.iterdir()) == ["bin", "libraries"]
