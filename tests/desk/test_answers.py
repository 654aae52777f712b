import asyncio

import pytest

from channels.voice import SpeechUnavailable
from channels.voice.desk import console
from channels.voice.desk.answers import Answers
from channels.voice.desk.mouth import Mouth
from hub.client.link import Message
from hub.events import Event
from tests.support.waiting import until

# Fields that events must have, and that the desk does not read.
UNREAD = dict.fromkeys(["id", "model", "reason", "wait_s", "messages", "usage", "usd", "file"])
UNREAD |= dict.fromkeys(["stop_reason", "arguments", "expires_at", "state"])


class Rig:
    """``Answers`` and a ``Mouth`` whose sounds are their own texts."""

    def __init__(self):
        self.synthesized, self.played, self.shown, self.errors = [], [], [], []
        self.mouth = Mouth(self._synthesize, self._play, self.errors.append)
        self.answers = Answers(self.mouth, self.shown.append, "desk", "en")
        self.answers.awaited.append(Message("hi", id="ours"))

    def send(self, kind, **fields):
        origin = {"conversation": "main", "turn": "ours", "channel": "terminal", "window": "desk"}
        self.answers.attend(Event.from_json({"type": kind} | UNREAD | origin | fields))

    def stream(self, text, **fields):
        self.send("model_start", **fields)
        self.send("text", text=text, **fields)

    def end(self, text, **fields):
        self.send("model_end", **fields)
        self.send("reply", text=text, markdown=True, **fields)

    async def said(self):
        await self.mouth.finish()
        return self.played

    async def _synthesize(self, sentence, language):
        self.synthesized.append(sentence)
        await asyncio.sleep(0)
        if "Broken" in sentence:
            raise SpeechUnavailable("No voice.")
        return sentence

    async def _play(self, sound):
        await asyncio.sleep(0)
        self.played.append(sound)


@pytest.fixture
def rig():
    return Rig()


async def test_speech_begins_while_the_model_writes_and_says_each_sentence_once(rig):
    rig.stream("It is **noon**. Go to")
    assert await rig.said() == ["It is noon."]
    rig.send("text", text=" lunch")
    rig.end("It is **noon**. Go to lunch")
    assert await rig.said() == ["It is noon.", "Go to lunch"]
    assert rig.shown == ["tau: It is **noon**. Go to lunch"]


@pytest.mark.parametrize("mishap", ["model_retry", "waiting", "disconnected"])
async def test_a_failed_call_is_void_but_the_one_before_it_is_not(rig, mishap):
    rig.stream("Let me look.")
    rig.end("Let me look.")
    rig.stream("Wrong. Also wr")
    rig.send(mishap)
    rig.stream("Right.")
    rig.end("Right.")
    assert await rig.said() == ["Let me look.", "Right."]


async def test_an_answer_whose_start_was_missed_is_said_from_its_start(rig):
    rig.send("text", text="of it. ")
    rig.end("All of it.")
    assert await rig.said() == ["All of it."]


async def test_other_windows_and_abandoned_turns_are_silent_but_a_reminder_is_not(rig):
    rig.stream("For the phone.", turn="other", window="phone")
    rig.end("For the phone.", turn="other", window="phone")
    rig.stream("Too late. Far")
    rig.answers.abandon()
    rig.end("Too late. Far")
    rig.send("reply", turn="", text="Tea is ready.", markdown=False)
    assert await rig.said() == ["Tea is ready."]


async def test_an_approval_from_another_window_is_shown_but_not_announced(rig):
    rig.send("approval", turn="other", id="a", tool="bash", text="Run rm?")
    assert ({*rig.answers.approvals}, rig.shown[0], await rig.said()) == ({"a"}, "Run rm?", [])
    rig.send("approval_end", turn="other", id="a", text="Denied.")
    assert not rig.answers.approvals


async def test_a_long_answer_waits_for_the_floor_and_is_synthesized_only_just_ahead(rig):
    sentences = [f"Number {number}." for number in range(500)]
    rig.mouth.floor.clear()
    rig.mouth.say(sentences, "en")
    await until(lambda: len(rig.synthesized) >= 2)
    assert (rig.synthesized, rig.played) == (sentences[:2], [])
    rig.mouth.floor.set()
    assert await rig.said() == sentences


async def test_a_failing_voice_is_reported_once_and_tried_again_later(rig):
    rig.mouth.say(["Broken one.", "Broken two."], "en")
    assert (await rig.said(), len(rig.errors)) == ([], 1)
    rig.mouth.say(["Mended."], "en")
    assert await rig.said() == ["Mended."]


async def test_a_held_key_is_one_press_and_one_release(monkeypatch):
    monkeypatch.setattr(console, "NEXT_REPEAT_S", 0)
    seen = []
    key = console.TalkKey(lambda: seen.append("press"), lambda: seen.append("release"))
    for _ in range(20):
        key.strike()
    await until(lambda: "release" in seen)
    assert seen == ["press", "release"]


async def test_an_extensions_question_is_not_called_an_approval(rig):
    rig.send("approval", id="q", tool="", text="lamp asks: Switch it on?")
    assert rig.shown[0] == "lamp asks: Switch it on?"
    assert (await rig.said())[0] == "A question waits for you on a screen."
