"""``tau voice``."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from channels.voice import BadAudio
from channels.voice.desk.cli import devices, say, show_progress, talk

MAX_FILE_BYTES = 2 * 2**30


@click.group(commands=[devices, say, talk])
def voice() -> None:
    """Speech to text and text to speech, on this machine."""


@voice.command()
@click.option("--json", "as_json", is_flag=True, help='Print {"file", "text"} for each file.')
@click.option("--language", help="A code such as en, or auto. Default: as in tau.toml.")
@click.argument("files", nargs=-1, required=True)
def transcribe(files: Sequence[str], as_json: bool, language: str | None) -> None:
    """Print the words in audio FILES. No hub is needed."""
    import asyncio

    if not asyncio.run(_transcribe(files, as_json, language)):
        sys.exit(1)


async def _transcribe(files: Sequence[str], as_json: bool, language: str | None) -> bool:
    """A bad file costs only itself. Return whether there was none."""
    from channels.voice.speech import Speech
    from tau_core.config import Config

    all_read = True
    async with Speech(Config.load(), show_progress) as speech:
        for file in files:
            try:
                text = (await speech.transcribe(_recording(Path(file)), language)).text
            except BadAudio as error:
                click.echo(f"Error: {file}: {error}", err=True)
                all_read = False
                continue
            if not text:
                click.echo(f"{file}: heard nothing.", err=True)
            if as_json:
                click.echo(json.dumps({"file": file, "text": text}))
            elif text:
                click.echo(f"{file}: {text}" if len(files) > 1 else text)
    return all_read


def _recording(path: Path) -> bytes | Path:
    """The file's path, unless only this process can read it, as with a pipe or /dev/stdin."""
    try:
        with path.open("rb") as file:
            size, real = os.fstat(file.fileno()).st_size, Path(os.path.realpath(path))
            if size and real.is_file() and not real.is_relative_to("/dev"):
                _check_size(size)
                return real
            content = bytearray()
            while piece := file.read(2**20):
                content += piece
                _check_size(len(content))
            return bytes(content)
    except OSError as error:
        raise BadAudio(f"{error.strerror}.") from None


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadAudio(f"It is larger than {MAX_FILE_BYTES // 2**30} GiB.")
