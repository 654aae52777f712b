"""Real models in real workers. These tests share one warm pair."""

import asyncio

import pytest
import pytest_asyncio

from channels.voice import BadAudio, SpeechUnavailable
from channels.voice.speech import Speech
from channels.voice.worker import recognizer
from channels.voice.worker.audio import RATE, decode
from channels.voice.worker.recognizer import is_looping
from tau_core.config import Config
from tau_core.errors import TauError
from tests.voice.sounds import (
    FRANCE,
    MORNING,
    hiss,
    packed,
    resembles,
    silence,
    spoken,
    unhurried,
    wav,
    words,
)

pytestmark = [pytest.mark.asyncio(loop_scope="module"), unhurried]

# It does not repeat itself, or Whisper would suspect a loop and try again with random choices.
STORY = (
    "The train left the station early, and we watched the fields go by. A woman with a red coat "
    "was reading her newspaper. Later it began to rain, so the children played cards. At noon we "
    "reached a small town near the sea, where my brother had found a house for the summer. He "
    "cooked fish and potatoes while the rest of us carried our bags upstairs. After dinner "
    "everybody walked down to the water to look at the boats. The wind was cold, and nobody "
    "wanted to swim."
)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def speech(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "tau.toml").write_text('[component.voice]\nmodel = "Tiny"\nvoices.DE = "system"')
    async with Speech(Config.load(home, {})) as speech:
        await speech.warm_up()
        yield speech


async def test_a_short_utterance_amid_silence(speech):
    heard = await speech.transcribe(wav(silence(20), spoken(FRANCE), silence(20)))
    assert (words(heard.text), heard.language) == (words(FRANCE), "en")
    assert heard.seconds == pytest.approx(40 + len(spoken(FRANCE)) / RATE, abs=0.01)


async def test_a_long_recording_keeps_its_start_and_its_end(speech):
    recording = wav(spoken(FRANCE), spoken(STORY), spoken(MORNING))
    heard = await speech.transcribe(recording, "en-GB")
    assert heard.seconds > 30
    assert words(heard.text)[:6] == words(FRANCE)
    assert resembles(heard.text, STORY)
    assert words(heard.text)[-6:] == words(MORNING)


async def test_silence_and_hiss_are_no_words_but_thank_you_is(speech):
    for nothing in (wav(silence(5)), wav(hiss(5)), wav(silence(1)[:1])):
        assert (await speech.transcribe(nothing)).text == ""
    heard = await speech.transcribe(packed(spoken("Thank you."), "webm", "libopus"), "en")
    assert words(heard.text) == ["thank", "you"]


async def test_words_that_really_come_twice_are_kept(speech):
    heard = await speech.transcribe(wav(spoken(FRANCE), spoken(FRANCE)), "en")
    assert words(heard.text) == words(FRANCE) * 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yes. Yes.", True),
        ("Turn it on, turn it on, tu", True),
        ("So it ends, it ends", True),
        ("Is one of them one of us?", False),
        ("Yes", False),
    ],
)
async def test_a_decoder_that_loops_is_noticed(text, expected):
    assert is_looping(words(text)) is expected


async def test_piper_reads_the_words_and_not_the_markup(speech):
    note = await speech.voice_note(
        "# **Good morning**, it is a beautiful day.\n```\nimport elephant\n```\n"
        "The window is open https://giraffe.test/zebra"
    )
    heard = (await speech.transcribe(note, "en")).text
    assert resembles(heard, "Good morning, it is a beautiful day. The window is open")
    assert not {"asterisk", "import", "elephant", "giraffe", "zebra"} & set(words(heard))
    assert await speech.voice_note("```\nonly code\n```") == b""


async def test_the_voice_goes_by_the_language(speech):
    # Only the system's voice, which these settings choose for German, sounds the same twice.
    for language, is_steady in (("de", True), ("en", False)):
        first, second = [await speech.synthesize("--help [[me]]\0", language) for _ in range(2)]
        assert decode(first).std() > 500
        assert (first == second) is is_steady


async def test_bad_requests_are_refused_by_cause_and_cost_nothing(speech):
    with pytest.raises(BadAudio, match="damaged"):
        await speech.transcribe(b"not audio")
    with pytest.raises(SpeechUnavailable, match="does not know the language 'xx'"):
        await speech.transcribe(wav(hiss(1)), "xx")
    with pytest.raises(TauError, match="expected a language code"):
        await speech.synthesize("Hello", "../english")
    with pytest.raises(TauError, match="no words"):
        await speech.synthesize(" … ")
    with pytest.raises(TauError, match="5,000 characters"):
        await speech.synthesize("a" * 5001)
    assert {worker["state"] for worker in speech.state().values()} == {"ready"}


async def test_a_long_job_holds_up_no_short_one(speech):
    long = asyncio.create_task(speech.transcribe(wav(*[spoken(MORNING)] * 100), "en"))
    heard, sound = await asyncio.gather(
        speech.transcribe(wav(spoken(FRANCE)), "en"), speech.synthesize("Hello")
    )
    assert not long.done()
    assert words(heard.text) == words(FRANCE)
    assert sound.startswith(b"RIFF")
    long.cancel()


async def test_speech_across_the_end_of_a_scanned_part_stays_whole(monkeypatch):
    pcm = decode(wav(silence(5), spoken(FRANCE), silence(5), spoken(FRANCE)))
    whole = [len(stretch) for stretch in recognizer.stretches_of_speech(pcm)]
    monkeypatch.setattr(recognizer, "SCANNED_S", 6)
    in_parts = [len(stretch) for stretch in recognizer.stretches_of_speech(pcm)]
    assert len(whole) == 2
    assert in_parts == pytest.approx(whole, rel=0.1)
