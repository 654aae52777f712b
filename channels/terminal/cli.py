"""``tau chat``."""

import contextlib
import os
import sys
from pathlib import Path

import click

from channels.terminal import NAME
from channels.terminal.mentions import attach_mentioned
from channels.terminal.one_shot import OneShot
from channels.terminal.piped import read_piped
from channels.terminal.run_link import RunLink
from hub.channel import MAIN
from hub.client.link import UNSAVED, Link, Message
from tau_core.home import Home


@click.command()
@click.argument("words", nargs=-1, metavar="[TEXT]")
@click.option("-p", "--print", "once", is_flag=True, help="Print one answer and leave.")
@click.option("--json", "as_json", is_flag=True, help="Like -p, but print events as JSON lines.")
@click.option("--conversation", metavar="NAME", help="Default: main.")
@click.option("--no-session", is_flag=True, help="Start afresh, and keep nothing of this run.")
@click.option(
    "-e",
    "--extension",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Load this extension for this run. May be repeated.",
)
@click.option("--no-extensions", is_flag=True, help="Leave out the home's extensions for this run.")
def chat(
    words: tuple[str, ...],
    once: bool,
    as_json: bool,
    conversation: str | None,
    no_session: bool,
    files: tuple[Path, ...],
    no_extensions: bool,
) -> None:
    """Talk to the agent.

    With TEXT or piped input, print one answer: git diff | tau chat -p "Review this"

    @PATH in TEXT attaches that file.
    """
    home, name = Home.locate(), _choose_conversation(conversation, no_session)
    link = (
        RunLink(home, name, files, not no_extensions)
        if files or no_extensions
        else Link(home, name, NAME)
    )
    if not (once or as_json or words) and os.isatty(0):
        from channels.terminal.window import Window

        with contextlib.closing(link):
            link.open(other_conversations=True, asks=True)  # for their approvals
            Window(link).run()
        return

    text = " ".join(words).strip()
    piped = read_piped(required=not text)
    if not (text or piped.strip()):
        raise click.UsageError("There is nothing to send. Give TEXT, or pipe some in.")
    message = Message(text, piped, attach_mentioned(text)) if text else Message(piped.strip())
    with contextlib.closing(link):
        sys.exit(OneShot(link, as_json).ask(message))


def _choose_conversation(named: str | None, no_session: bool) -> str:
    if not no_session:
        return MAIN if named is None else named
    if named is not None:
        raise click.UsageError(
            "--no-session starts a conversation of its own: drop --conversation."
        )
    return UNSAVED + os.urandom(8).hex()
