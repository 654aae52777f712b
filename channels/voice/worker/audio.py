"""Recordings to samples and back, on PyAV's own copy of FFmpeg."""

import contextlib
import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from channels.voice import BadAudio
from tau_core.language import _

RATE = 16_000
MAX_MINUTES = 120
OPUS_BITS_PER_S = 32_000

# Not playlists and the like, which would have FFmpeg open other files and addresses.
_CONTAINERS = "aac,aiff,amr,asf,au,avi,caf,flac,matroska,mov,mp3,ogg,w64,wav"
_SANE_RATES = range(4_000, 768_001)

Samples = NDArray[np.float32]
Pcm = NDArray[np.int16]


def decode(recording: bytes | BinaryIO, rate: int = RATE) -> Pcm:
    if not recording:
        raise BadAudio(_("The recording is empty."))
    pcm = bytearray()
    try:
        with av.open(
            io.BytesIO(recording) if isinstance(recording, bytes) else recording,
            "r",
            metadata_errors="ignore",
            options={"format_whitelist": _CONTAINERS},
        ) as container:
            if not container.streams.audio:
                raise BadAudio(_("The file has no sound track."))
            _check_length((container.duration or 0) / av.time_base)  # a stream states none
            for frame in _resampled(_intact_frames(container), rate):
                pcm += frame.to_ndarray().tobytes()
                _check_length(len(pcm) / 2 / rate)
    except (av.FFmpegError, OSError, ValueError):
        raise BadAudio(_("The recording is damaged, or is not in a known audio format.")) from None
    if not pcm:
        raise BadAudio(_("The recording holds no sound: it is empty or damaged."))
    return np.frombuffer(pcm, np.int16)


def as_samples(pcm: Pcm) -> Samples:
    return np.multiply(pcm, 2**-15, dtype=np.float32)


def encode(pcm: Pcm, rate: int, container: str) -> bytes:
    """As ``wav``, or as ``ogg`` with Opus."""
    frame = av.AudioFrame.from_ndarray(pcm.reshape(1, -1), "s16", "mono")
    frame.sample_rate, frame.pts = rate, 0
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream: Any
        if container == "wav":
            stream = output.add_stream("pcm_s16le", rate, layout="mono")
        else:
            stream = output.add_stream("libopus", 48_000, layout="mono", bit_rate=OPUS_BITS_PER_S)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def _check_length(seconds: float) -> None:
    if seconds > MAX_MINUTES * 60:
        raise BadAudio(_("The recording is longer than {minutes} minutes.", minutes=MAX_MINUTES))


def _intact_frames(container: Any) -> Iterator[av.AudioFrame]:
    """A few bad packets, as at the end of a recording that was cut off, cost only themselves."""
    for packet in container.demux(audio=0):
        with contextlib.suppress(av.InvalidDataError):
            yield from packet.decode()


def _resampled(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[av.AudioFrame]:
    """Recordings that were joined change their shape midway, and a resampler takes only one."""
    for shape, run in itertools.groupby(frames, _shape_of):
        if shape[0] not in _SANE_RATES:  # resampling would take gigabytes
            raise BadAudio(
                _("The recording is damaged: it states a rate of {rate} Hz.", rate=shape[0])
            )
        resampler = av.AudioResampler("s16", "mono", rate)
        for frame in run:
            frame.pts = None  # gaps in the timestamps are of no concern
            yield from resampler.resample(frame)
        yield from resampler.resample(None)


def _shape_of(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name
