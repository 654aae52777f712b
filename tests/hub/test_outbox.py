"""The outbox on a real journal, with a channel that is not Telegram."""

import pytest

from hub.channel import Address, File, Question, Reply, RetryLater, VoiceNote
from hub.delivery import courier as sending
from hub.delivery import outbox as outbox_module
from hub.delivery.outbox import Outbox
from hub.delivery.trail import Trail
from hub.journal import Journal
from hub.journal import outbox as table
from tau_core.home import Home
from tests.support.waiting import until

CHAT = Address("pigeon", "1")
REPORT = File("/copy", "report.pdf")


class Pigeon:
    name = "pigeon"
    owner_address = CHAT

    def __init__(self):
        self.arrived, self.tries, self.faults = [], [], []
        self.failing, self.hanging = set(), set()

    async def split(self, message):
        return [{"kind": message.type, "words": getattr(message, "text", message.type)}]

    async def send(self, address, part):
        self.tries.append(part["kind"])
        if part["kind"] in self.failing:
            raise RetryLater("The line dropped.")
        await until(lambda: part["kind"] not in self.hanging)
        self.arrived.append(part["words"])
        return "1"


@pytest.fixture
async def journal(home):
    journal = Journal(Home(home))
    yield journal
    await journal.close()


@pytest.fixture
def pigeon():
    return Pigeon()


@pytest.fixture
async def outbox(journal, pigeon, monkeypatch):
    monkeypatch.setattr(sending, "FIRST_RETRY_S", 0.001)
    monkeypatch.setattr(sending, "LONGEST_RETRY_S", 0.005)
    outbox = Outbox(journal, Trail(journal))
    await outbox.recover()
    outbox.attach(pigeon, pigeon.faults.append)
    yield outbox
    await outbox.close()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(outbox_module, "PASS_UPLOADS_AFTER_S", 0.01)


async def post(outbox, *messages, turn="turn"):
    for number, message in enumerate(messages):
        await outbox.post(f"{turn}:{number}", CHAT, message, turn)


async def test_quick_uploads_keep_their_place_among_texts(outbox, pigeon):
    pigeon.hanging = {"reply"}
    await post(outbox, Reply("a"), REPORT, Reply("b"), VoiceNote("b"), REPORT, Reply("c"))
    pigeon.hanging.clear()
    await until(lambda: len(pigeon.arrived) == 6)
    assert pigeon.arrived == ["a", "file", "b", "voice_note", "file", "c"]


@pytest.mark.parametrize("upload", [REPORT, VoiceNote("words")])
async def test_text_passes_slow_uploads_which_then_finish(impatient, outbox, pigeon, upload):
    pigeon.hanging = {upload.type}
    await post(outbox, upload, upload, Reply("a"), Reply("b"))
    await until(lambda: pigeon.arrived == ["a", "b"])
    pigeon.hanging.clear()
    await until(lambda: pigeon.arrived == ["a", "b", upload.type, upload.type])


async def test_a_hopeless_upload_is_reported_and_the_next_one_goes(impatient, outbox, pigeon):
    pigeon.failing = {"file"}
    await post(outbox, REPORT, VoiceNote("words"))
    await until(lambda: len(pigeon.arrived) == 3)
    warning, report = (words for words in pigeon.arrived if words != "voice_note")
    assert "report.pdf yet" in warning
    assert "report.pdf keeps failing. The line dropped." in report
    await until(lambda: not pigeon.faults[-1])


async def test_an_outage_costs_no_file(impatient, outbox, pigeon):
    pigeon.failing = {"file", "reply"}
    await post(outbox, REPORT)
    await until(lambda: pigeon.tries.count("file") > 30)
    assert "The line dropped." in pigeon.faults[-1]
    pigeon.failing.remove("file")
    await until(lambda: pigeon.arrived == ["file"] and not pigeon.faults[-1])


async def test_a_stopped_turn_sends_only_its_receipts_and_questions(outbox, pigeon, journal):
    pigeon.hanging = {"file"}
    kept = [Reply("receipt", quiet=True), Question("id", "question")]
    await post(outbox, REPORT, *[Reply("noise")] * 30, *kept)
    await post(outbox, Reply("another turn's"), turn="other")
    await until(lambda: pigeon.tries)
    pigeon.arrived.clear()
    await outbox.drop("turn")
    pigeon.hanging.clear()

    async def all_finished():
        return not await journal.read(table.pending)

    await until(all_finished)
    assert pigeon.arrived == ["receipt", "question", "another turn's"]
