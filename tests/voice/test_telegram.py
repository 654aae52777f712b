"""Voice notes through a real hub, with real models and a simulated Telegram."""

import pytest

from channels.voice.worker.audio import decode
from tests.support.model_server import text_of
from tests.support.telegram import BOT, GUEST, OWNER
from tests.support.waiting import until
from tests.voice.sounds import (
    FRANCE,
    MORNING,
    PATIENCE_S,
    TINY,
    hiss,
    ogg,
    packed,
    silence,
    spoken,
    unhurried,
    words,
)

pytestmark = unhurried

NOTHING = "I heard nothing."


@pytest.fixture
def telegram(telegram, hub):
    hub.settings["component"]["voice"] = TINY | {"language": "en"}
    return telegram


def send_note(telegram, pcm, **fields):
    return telegram.say(voice=telegram.upload(ogg(pcm), mime_type="audio/ogg"), **fields)


async def shown(telegram, count, chat=OWNER):
    """The first words of each message, or its kind, once there are ``count``."""
    await until(lambda: len(telegram.chats[chat]) >= count, PATIENCE_S)
    return [
        " ".join(words(s.text)[:4]) if s.kind == "text" else s.kind for s in telegram.chats[chat]
    ]


async def test_a_voice_note_gets_a_voice_note_and_the_text_after_it_gets_none(hub, telegram, model):
    await hub.start()
    send_note(telegram, spoken(FRANCE))
    assert await shown(telegram, 3) == ["what is the capital", "echo what is the", "voice"]
    note = telegram.chats[OWNER][2].file[1]
    assert note.startswith(b"OggS")
    assert b"OpusHead" in note[:64]
    assert decode(note).std() > 500
    assert not telegram.called("sendVoice")[0].params.get("disable_notification")
    assert "read aloud" in text_of(model.requests[0].news[0])

    # The same holds for text that joins the turn while the model is at work.
    model.gate.clear()
    send_note(telegram, spoken(MORNING))
    await until(lambda: model.in_flight, PATIENCE_S)
    send_note(telegram, silence(1))
    telegram.say("typed")
    await until(lambda: sum(event["type"] == "message" for event in hub.events) == 4)
    model.gate.set()
    await telegram.sees("echo: typed")
    telegram.say("last")
    later = (await shown(telegram, 9))[3:]
    assert later.index("voice") >= 2  # after its text, though later text may pass it
    later.remove("voice")
    assert later == [
        *("good morning how are", "echo good morning how"),
        *("i heard nothing", "echo typed", "echo a recording that"),
    ]
    assert telegram.texts()[-1].endswith(" | last")


async def test_silence_hiss_and_damage_make_no_turn_but_thank_you_does(hub, telegram, model):
    await hub.start()
    send_note(telegram, silence(5))
    send_note(telegram, hiss(5))
    telegram.say(voice=telegram.upload(b"OggS and no more"))
    await shown(telegram, 3)
    assert telegram.texts()[:2] == [NOTHING, NOTHING]
    assert "damaged" in telegram.texts()[2]
    assert not model.requests
    send_note(telegram, spoken("Thank you."))
    assert (await shown(telegram, 6))[3:] == ["thank you", "echo a recording that", "voice"]
    assert "thank you" in text_of(model.requests[0].news[-1]).lower()
    assert len(model.requests) == 1


async def test_notes_keep_their_place_and_are_shown_once_across_crashes(hub, telegram, model):
    model.gate.clear()
    telegram.fail("hang", "download")
    telegram.say("before")
    send_note(telegram, spoken(FRANCE))
    telegram.say("after")
    await hub.start()
    await until(lambda: telegram.called("download"))
    await hub.restart_after_kill()
    await until(lambda: model.in_flight, PATIENCE_S)
    await telegram.sees("🎤")
    telegram.say("/status")  # it goes out after the transcript is recorded as sent
    await shown(telegram, 2)
    telegram.fail("hang", "sendVoice")
    await hub.restart_after_kill()
    model.gate.set()
    await until(lambda: telegram.called("sendVoice"), PATIENCE_S)
    await hub.restart_after_kill()
    await until(lambda: telegram.chats[OWNER][-1].kind == "voice", PATIENCE_S)
    [answer] = [text for text in telegram.texts() if text.startswith("echo")]
    assert words(answer) == words(f"echo before {FRANCE} after")
    assert sum(text.startswith("🎤") for text in telegram.texts()) == 1


async def test_only_the_senders_own_speech_counts_as_their_words(hub, telegram, model):
    def is_outside():
        stored = b"".join(file.read_bytes() for file in (hub.home / "data").rglob("*.jsonl"))
        return b'"outside":true' in stored

    hub.settings["sessions"] = {"backend": "file"}
    await hub.start()
    telegram.say("/voice off")
    telegram.say(video_note=telegram.upload(packed(spoken(FRANCE), "mp4", "aac")))
    assert await shown(telegram, 3) == [
        "voice is off answers",
        "what is the capital",
        "echo what is the",
    ]
    assert not is_outside()

    telegram.say("/voice auto")
    file = telegram.upload(packed(spoken(MORNING), "mp3", "mp3"), file_name="call.mp3")
    telegram.say(audio=file, caption="Who is this?")
    await telegram.sees("echo: Who is this?")
    assert model.requests[-1].mentions("Transcript of call.mp3:\n> Good morning")
    assert is_outside()
    assert len(list(hub.home.rglob("inbox/*/*"))) == len(list(hub.home.rglob("call.mp3"))) == 1

    origin = {"type": "hidden_user", "sender_user_name": "Ada"}
    send_note(telegram, spoken(FRANCE), forward_origin=origin)
    await telegram.sees("echo: > What is the capital")
    assert "read aloud" not in text_of(model.requests[-1].news[0])
    own = {"message_id": 1, "from": BOT, "voice": telegram.upload(ogg(spoken(MORNING)))}
    telegram.say("last", reply_to_message=own)
    await telegram.sees("echo: last")
    assert sum(text.startswith("🎤") for text in telegram.texts()) == 3
    assert not telegram.called("sendVoice")


async def test_voice_on_lasts_and_a_failed_note_costs_no_text(hub, telegram):
    await hub.start()
    telegram.say("/voice loud")
    telegram.say("/voice ON")
    telegram.say("one")
    assert await shown(telegram, 4) == [
        "use voice on voice",
        "voice is on every",
        "echo one",
        "voice",
    ]
    await hub.stop()
    hub.settings["component"]["voice"]["voices"] = {"en": "gone.onnx"}
    await hub.start()
    telegram.say("two")
    await shown(telegram, 6)
    await telegram.sees("The voice note could not be made. Cannot load the voice 'gone.onnx'")
    assert telegram.texts()[-2] == "echo: two"
    assert "gone.onnx" in (await hub.get("/voice"))["speaking"]["detail"]
    send_note(telegram, spoken(FRANCE), user=GUEST)
    await shown(telegram, 3, GUEST)
    assert telegram.chats[GUEST][-1].text.endswith("The voice note could not be made.")


async def test_only_the_owner_learns_where_a_model_was_looked_for(hub, telegram, model):
    hub.settings["component"]["voice"]["model"] = "./private-model"
    await hub.start()
    send_note(telegram, hiss(1))
    send_note(telegram, hiss(1), user=GUEST)
    await shown(telegram, 1)
    await shown(telegram, 1, GUEST)
    assert str(hub.home / "private-model") in telegram.texts()[0]
    assert telegram.texts(GUEST) == [
        "I could not listen to that. Voice does not work here at the moment."
    ]
    reason = (await hub.service("voice", "degraded"))["reason"]
    assert reason == "hearing failed; `tau hub logs` says why"
    assert "private-model" in (await hub.tau("hub", "logs")).out
    assert not model.requests


async def test_the_owners_audio_file_is_saved_even_if_it_holds_no_words(hub, telegram, model):
    await hub.start()
    for user in (GUEST, OWNER):
        tune = telegram.upload(b"MThd", file_name="tune.mid", mime_type="audio/midi")
        telegram.say(document=tune, user=user)
    await shown(telegram, 1, GUEST)
    await shown(telegram, 2)
    [saved] = hub.home.rglob("tune.mid")
    assert saved.read_bytes() == b"MThd"
    [request] = model.requests
    assert request.mentions(f"inbox/{saved.parent.name}/tune.mid")


async def test_the_hub_and_its_worker_speak_turkish(hub, telegram):
    hub.settings["ui"] = {"language": "tr"}
    await hub.start()
    telegram.say("/voice off")
    await shown(telegram, 1)
    send_note(telegram, silence(1))
    telegram.say(voice=telegram.upload(b"OggS and no more"))
    await shown(telegram, 3)
    assert telegram.texts() == [
        "Ses kapalı: buradaki yanıtlar yalnızca metin olarak gelir.",
        "Hiçbir şey duymadım.",
        "Bunu dinleyemedim. Kayıt bozuk ya da bilinen bir ses biçiminde değil.",
    ]


async def test_without_the_service_the_owner_is_told_how_to_get_it(hub, telegram, model, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['faster_whisper'] = None")
    hub.env["PYTHONPATH"] = str(tmp_path)
    await hub.start()
    send_note(telegram, hiss(1))
    send_note(telegram, hiss(1), user=GUEST)
    await telegram.sees("script/setup voice piper")
    await telegram.sees("Voice is not set up here.", GUEST)
    await hub.service("voice", "not_configured")
    assert not model.requests


async def test_a_wordless_note_is_kept_whether_it_begins_a_turn_or_comes_during_one(
    hub, telegram, model
):
    hub.settings.setdefault("components", {})["hub"] = {"services": ["telegram"]}
    model.gate.clear()
    await hub.start()
    send_note(telegram, hiss(1))
    await telegram.sees("Voice is switched off. Add 'voice' to [components.hub] services")
    telegram.say("first")
    await until(lambda: model.in_flight)
    send_note(telegram, hiss(1))
    await until(lambda: sum(event["type"] == "message" for event in hub.events) == 3)
    model.gate.set()
    await until(lambda: sum("switched off" in text for text in telegram.texts()) == 2)
    await hub.ask("last")
    said = [text_of(m) for m in model.requests[-1].messages if m["role"] == "user"]
    assert sum(text.count("[A recording that was not heard.]") for text in said) == 2
    assert len(model.requests) == 2


async def test_with_voice_off_a_named_recording_is_saved_and_dictation_is_marked(
    hub, telegram, model
):
    hub.settings.setdefault("components", {})["hub"] = {"services": ["telegram"]}
    await hub.start()
    telegram.say(audio=telegram.upload(b"a song", file_name="song.mp3", mime_type="audio/mpeg"))
    await telegram.sees("Voice is switched off.")
    await telegram.sees("was saved in the workspace")
    assert [path.read_bytes() for path in hub.home.rglob("song.mp3")] == [b"a song"]
    await hub.ask("hello", spoken=True)
    assert "said aloud" in text_of(model.requests[-1].news[-1])
