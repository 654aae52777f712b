"""Whisper, with a fast path for short utterances.

Whisper pads everything to 30 s, and encoding that padding is most of its work on a short clip.
Here the silence is cut and the encoder gets a shorter window. The model was not trained for that
and now and then loses its way, so a doubtful result is done again in a wider one.
"""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from faster_whisper.vad import VadOptions, get_speech_timestamps

from channels.voice import SpeechUnavailable
from channels.voice.worker.audio import RATE, Pcm, Samples, as_samples
from tau_core.language import _

FULL_WINDOW_S = 30
SHORTEST_WINDOW_S = 8
SHORTEST_WINDOW_OF_TINY_S = 15
MARGIN_S = 2  # of silence after the speech, by which the model knows to stop
WIDER_BY_S = 7  # for the second try
LONGEST_UTTERANCE_S = 20
BEAMS = 3
SURE_OF_LANGUAGE = 0.8
SURE_OF_USUAL_LANGUAGE = 0.3
LOWEST_LOG_PROBABILITY = -1.0
PASSAGE_S = 300  # of a long recording at a time, which bounds the memory
SCANNED_S = PASSAGE_S + 30  # for speech at a time

_TINY_BYTES = 100 * 10**6
_VAD = VadOptions(min_silence_duration_ms=700, speech_pad_ms=400, max_speech_duration_s=PASSAGE_S)


class Recognizer:
    def __init__(self, folder: Path, device: str) -> None:
        self.usual_language = ""  # a guess of this one needs less proof
        compute_type = "auto" if device == "cuda" else "int8"
        self._model = WhisperModel(str(folder), device, compute_type=compute_type)
        is_tiny = (folder / "model.bin").stat().st_size < _TINY_BYTES
        self._shortest_window_s = SHORTEST_WINDOW_OF_TINY_S if is_tiny else SHORTEST_WINDOW_S
        self._suppressed = list(get_suppressed_tokens(self._tokenizer("en"), [-1]))

    @classmethod
    def on_best_device(cls, folder: Path) -> "Recognizer":
        if ctranslate2.get_cuda_device_count():
            # A card without cuBLAS, or without free memory, fails only when it is first used.
            with contextlib.suppress(RuntimeError):
                recognizer = cls(folder, "cuda")
                recognizer._encode(np.zeros(RATE, np.float32), FULL_WINDOW_S)
                return recognizer
        return cls(folder, "cpu")

    def transcribe(
        self, pcm: Pcm, language: str | None, step: Callable[[], None] = lambda: None
    ) -> tuple[str, str]:
        """The text and its language. ``step`` is called now and then, and may raise."""
        if language and language not in self._model.supported_languages:
            raise SpeechUnavailable(
                _("The speech model does not know the language '{language}'.", language=language)
            )
        if not self._model.model.is_multilingual:
            language = "en"
        texts = []
        for speech in _passages(pcm):
            step()
            text = None
            if len(speech) <= LONGEST_UTTERANCE_S * RATE:
                text, language = self._utterance(speech, language)
            if text is None:
                segments, about = self._model.transcribe(
                    speech, language, condition_on_previous_text=False
                )
                text, language = "", about.language
                for segment in segments:
                    step()
                    text += segment.text
            texts.append(text)
        text = " ".join(" ".join(texts).split())
        return text if any(map(str.isalnum, text)) else "", language or ""

    def _utterance(self, speech: Samples, language: str | None) -> tuple[str | None, str | None]:
        """No text means that it is a case for the ordinary path."""
        seconds, earlier = len(speech) / RATE, None
        shortest_s = max(self._shortest_window_s, seconds + MARGIN_S)
        for window_s in (shortest_s, shortest_s + WIDER_BY_S, FULL_WINDOW_S):
            encoded = self._encode(speech, window_s)
            language = language or self._language_of(speech, encoded)
            if text := self._decode(encoded, language, seconds):
                # People repeat themselves too, but they do so in every window.
                words = re.findall(r"\w+", text.casefold())
                if not is_looping(words) or words == earlier or window_s == FULL_WINDOW_S:
                    return text, language
                earlier = words
        return None, language

    def _language_of(self, speech: Samples, encoded: Any) -> str:
        token, probability = self._model.model.detect_language(encoded)[0][0]
        is_usual = token == f"<|{self.usual_language}|>"
        if probability < (SURE_OF_USUAL_LANGUAGE if is_usual else SURE_OF_LANGUAGE):
            token, _ = self._model.model.detect_language(self._encode(speech, FULL_WINDOW_S))[0][0]
        return str(token).strip("<|>")

    def _encode(self, speech: Samples, window_s: float) -> Any:
        padded = np.pad(speech, (0, int(window_s * RATE) - len(speech)))
        return self._model.encode(self._model.feature_extractor(padded, padding=0))

    def _decode(self, encoded: Any, language: str, seconds: float) -> str | None:
        """``None`` if the result is doubtful."""
        tokenizer = self._tokenizer(language)
        prompt = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        most_tokens = min(int(12 + 8 * seconds), self._model.max_length // 2)
        [result] = self._model.model.generate(
            encoded,
            [prompt],
            beam_size=BEAMS,
            max_length=2 * most_tokens,  # CTranslate2 generates at most half of this
            suppress_tokens=self._suppressed,
            return_scores=True,
        )
        tokens = result.sequences_ids[0]
        text: str = tokenizer.decode(tokens)
        if len(tokens) >= most_tokens - len(prompt) or result.scores[0] < LOWEST_LOG_PROBABILITY:
            return None
        return text

    def _tokenizer(self, language: str) -> Any:
        model = self._model
        return Tokenizer(model.hf_tokenizer, model.model.is_multilingual, "transcribe", language)


def is_looping(words: list[str]) -> bool:
    """Whether the text starts over, or says its ending twice."""
    runs = (words[start : start + 3] for start in range(2, len(words) - 1))
    starts_over = any(run == words[: len(run)] for run in runs)
    return starts_over or any(words[-n:] == words[-2 * n : -n] for n in range(1, len(words)))


def _passages(pcm: Pcm) -> Iterator[Samples]:
    """The speech without its silences, cut at pauses. Whisper would invent words for the rest."""
    passage: list[Samples] = []
    for stretch in stretches_of_speech(pcm):
        if passage and sum(map(len, passage)) + len(stretch) > PASSAGE_S * RATE:
            yield np.concatenate(passage)
            passage = []
        passage.append(stretch)
    if passage:
        yield np.concatenate(passage)


def stretches_of_speech(pcm: Pcm) -> Iterator[Samples]:
    """The detector copies its input several times, so it gets a part at a time."""
    while len(pcm):
        samples = as_samples(pcm[: SCANNED_S * RATE])
        spans, done = get_speech_timestamps(samples, _VAD), len(samples)
        if done < len(pcm) and spans and spans[-1]["start"] and spans[-1]["end"] == done:
            done = spans.pop()["start"]  # it goes on, and so opens the next part
        yield from (samples[span["start"] : span["end"]].copy() for span in spans)
        pcm = pcm[done:]
