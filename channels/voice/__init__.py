"""Speech to text and text to speech. No audio leaves the machine."""

from importlib.util import find_spec

from hub.traits import Traits
from tau_core.errors import TauError, needs_extra
from tau_core.language import _

NAME = "voice"
TRAITS = Traits()


class BadAudio(TauError):
    """The recording is empty, damaged or too long."""


class SpeechUnavailable(TauError):
    """A model, a voice or a library is missing, or a worker died."""


def not_installed() -> str:
    return needs_extra(_("Voice"), "voice", "piper")


def require_installed() -> None:
    if not find_spec("faster_whisper"):
        raise SpeechUnavailable(not_installed())
