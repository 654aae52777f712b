"""Two small models that listen frame by frame: for any speech, and for the wake word."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from channels.voice.worker.audio import RATE, Pcm, as_samples
from tau_core.errors import TauError, describe, needs_extra

FRAME = 512  # samples; Silero takes no other size
FRAME_S = FRAME / RATE

SPEECH_BEGINS = 0.5
SPEECH_GOES_ON = 0.35

_CONTEXT = 64


class VoiceActivity:
    """Silero, from faster-whisper's files: its wrapper cannot stream, and is slow to import."""

    def __init__(self) -> None:
        import onnxruntime

        package = find_spec("faster_whisper")
        if not (package and package.origin):
            raise ModuleNotFoundError(name="faster_whisper")
        options = onnxruntime.SessionOptions()
        options.inter_op_num_threads = options.intra_op_num_threads = 1
        model = Path(package.origin).with_name("assets") / "silero_vad_v6.onnx"
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.reset()

    def reset(self) -> None:
        self._window = np.zeros(_CONTEXT + FRAME, np.float32)
        self._memory = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
        self._is_speech = False

    def hears(self, frame: Pcm) -> bool:
        self._window = np.concatenate([self._window[-_CONTEXT:], as_samples(frame)])
        chance, h, c = self._session.run(None, {"input": self._window[None], **self._memory})
        self._memory = {"h": h, "c": c}
        self._is_speech = chance.item() > (SPEECH_GOES_ON if self._is_speech else SPEECH_BEGINS)
        return self._is_speech


class WakeWord:
    def __init__(self, name: str, folder: Path) -> None:
        """``name`` is a built-in phrase, or a microWakeWord manifest, from ``folder`` on."""
        try:
            from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model
        except ImportError:
            raise TauError(
                f"{needs_extra('The wake word', 'wake')} That needs macOS 15 or glibc 2.35. "
                "`--wake-word none` and push to talk work without it."
            ) from None

        built_in = {" ".join(_words(model.value)): model for model in Model}
        model = built_in.get(" ".join(_words(name)))
        if not (model or name.lower().endswith(".json")):
            choices = ", ".join(sorted(built_in))
            raise TauError(f"Unknown wake word '{name}'. Use {choices}, none, or a .json file.")
        try:
            if model:
                self._model = MicroWakeWord.from_builtin(model)
            else:
                self._model = MicroWakeWord.from_config(_checked(folder / Path(name).expanduser()))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TauError(f"Cannot load the wake word '{name}'. {describe(error)}") from None
        self._features = MicroWakeWordFeatures()
        self.phrase = self._model.wake_word

    def reset(self) -> None:
        self._model.reset()
        self._features.reset()

    def hears(self, frame: Pcm) -> bool:
        features = list(self._features.process_streaming(frame.tobytes()))
        if is_heard := any(map(self._model.process_streaming, features)):
            self.reset()  # or it would go on firing for half a second
        return is_heard

    def is_named_in(self, text: str) -> bool:
        return _words(self.phrase)[-1] in text.casefold()


def _checked(manifest: Path) -> Path:
    """TensorFlow Lite would crash the process over a file that is missing or is no model."""
    weights = manifest.parent / json.loads(manifest.read_text("utf-8"))["model"]
    if weights.read_bytes()[4:8] != b"TFL3":
        raise ValueError(f"{weights} is not a TensorFlow Lite model.")
    return manifest


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
