import re

import pytest

from tests.support.model_server import Call, text_of
from tests.tools.samples import make_pdf


@pytest.fixture(autouse=True)
async def started(hub, telegram):
    await hub.start()


def last_text(request):
    return text_of(request.messages[-1])


async def test_summarise_this_pdf(telegram, model):
    model.script = [
        lambda request: Call("read", {"path": re.search(r"inbox/\S+pdf", last_text(request))[0]}),
        lambda request: f"In short: {last_text(request).split()[-1]}",
    ]
    pdf = make_pdf("Boiler service report", "The next visit is due in March")
    document = telegram.upload(pdf, file_name="Kombi raporu.pdf", mime_type="application/pdf")
    telegram.say(document=document, caption="summarise this PDF")
    await telegram.sees("In short: March")
    assert model.requests[-1].mentions("[Page 1 of 2]\nBoiler service report")


async def test_how_full_is_the_disk(telegram, model):
    def tell_share(request):
        share = re.search(r"\d+%", last_text(request))[0]
        return f"The disk is {share} full."

    model.script = [Call("bash", {"command": "df -h /", "host": True}), tell_share]
    telegram.say("how full is the disk?")
    question = await telegram.question()
    why = "Asked in your chat. It runs on your computer, outside the sandbox."
    assert question.text.startswith(f"Run bash?\ncommand: df -h /\nhost: true\n{why}\n")
    assert len(model.requests) == 1
    telegram.tap(question, "Approve")
    await telegram.sees("% full.")


async def test_a_written_file_is_sent_to_the_chat(telegram, model):
    model.script = [
        Call("write", {"path": "list.txt", "content": "milk"}),
        Call("send_file", {"path": "list.txt", "caption": "Your list"}),
        "Sent.",
    ]
    telegram.say("send me the shopping list as a file")
    assert (await telegram.sees("Your list")).file == ("list.txt", b"milk")
