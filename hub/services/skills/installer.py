"""Show the owner a skill, and install just that on their yes."""

import asyncio
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hub.approvals.wording import printable
from hub.conversations.conversation import Conversation
from hub.conversations.turn import HubTurn
from hub.delivery.attachments import copy_for_sending
from hub.handle import HubHandle
from hub.journal.inbox import Accepted
from hub.services.skills.access import grant
from hub.services.skills.versions import KIND, Versions
from hub.slash import Invocation
from tau_core.effects import Effect, quoted
from tau_core.errors import TauError
from tau_core.home import Home
from tau_core.language import _
from tau_core.secrets import scrub
from tau_core.sessions.entries import new_id
from tau_core.skills.bundle import Bundle, File, installed_files
from tau_core.skills.library import Library
from tau_core.skills.review import format_changes, format_needs
from tau_core.skills.variables import read_variables
from tau_core.text import clip
from tau_core.tools.files.access import resolved
from tau_core.tools.files.settings import access_for
from tau_core.tools.tool import ToolContext

MAX_INLINE_CHARS = 10_000  # a longer diff is sent as a file


@dataclass(frozen=True)
class _Current:
    """What an installation would replace."""

    place: str  # within skills/
    files: dict[str, File]


class Installer:
    def __init__(self, hub: HubHandle, versions: Versions) -> None:
        self._hub = hub
        self._home = hub.config.home
        self._versions = versions

    async def install_draft(self, context: ToolContext, folder: str) -> str:
        turn = context.turn.root
        assert isinstance(turn, HubTurn)
        bundle = await asyncio.to_thread(_read_draft, context, folder)
        if not (place := await self.install(bundle, turn.conversation, turn.head, context.key)):
            raise TauError("The owner did not say yes; nothing was installed.")
        return f"Installed in {place}, and ready. A command that names that folder gets its grants."

    async def install_own(self, call: Invocation) -> str:
        if not (typed := call.argument.strip().strip("\"'“”")) or "\0" in typed:
            raise TauError(_("Name the skill's folder: /install FOLDER"))

        def read() -> Bundle:
            return Bundle.read(resolved(call.conversation.folder / os.path.expanduser(typed)))  # noqa: PTH111

        bundle = await asyncio.to_thread(read)
        if not await self.install(bundle, call.conversation, call.item, call.item.id):
            return _("Nothing was installed.")
        return _("/skill:{name} is ready.", name=bundle.name)

    async def install(
        self, bundle: Bundle, conversation: Conversation, item: Accepted, key: str
    ) -> Path | None:
        """Its folder, or ``None`` without a yes. ``item`` is the message whose receipt lists it."""
        values = await asyncio.to_thread(read_variables, self._hub.config, bundle.needs)
        current = await asyncio.to_thread(_current, self._home, bundle.name)
        if current.files == bundle.files:
            raise TauError(_("The skill {name} is already installed as it is.", name=bundle.name))
        digest = await asyncio.to_thread(lambda: bundle.digest)
        key = f"{key}:{digest}"
        question = _("Install the skill {name}?", name=bundle.name)
        if current.files:
            question = _("Replace the skill {name}?", name=bundle.name)
        diff = await self._show_diff(bundle, current, conversation, item, key)
        text = "\n\n".join([question, diff, "\n".join(format_needs(bundle.needs, values))])
        place = (conversation.name, item.id, item.message.address)
        if not await self._hub.approvals.confirm(key, text, *place):
            return None
        change = {"id": new_id(), "name": bundle.name, "place": current.place, "digest": digest}

        async def make() -> None:
            async with self._versions.lock:
                if await asyncio.to_thread(_current, self._home, bundle.name) != current:
                    raise TauError(_("The installed skill has changed meanwhile. Try again."))
                await asyncio.to_thread(self._versions.put, bundle, change)

        effect = Effect(KIND, _("Installed the skill"), quoted(bundle.name), change)
        await self._hub.receipts.record(item.id, key, effect, make)
        await self._versions.on_change(bundle.name)
        await grant(self._hub, bundle.name, bundle.needs, digest)
        return await asyncio.to_thread(resolved, self._home / "skills" / current.place)

    async def _show_diff(
        self, bundle: Bundle, old: _Current, conversation: Conversation, item: Accepted, key: str
    ) -> str:
        """The diff, or the names of its files once it has been sent as a file."""
        changes = await asyncio.to_thread(format_changes, old.files, bundle.files)
        diff = "\n\n".join(f"▸ {heading}\n{lines}".strip() for heading, lines in changes.items())
        diff = await asyncio.to_thread(lambda: printable(scrub(diff)))
        if len(diff) <= MAX_INLINE_CHARS:
            return diff
        name, key = f"{bundle.name}.diff", f"diff:{key}"
        with tempfile.TemporaryDirectory(dir=self._home.data) as folder:
            await asyncio.to_thread(Path(folder, name).write_text, diff, "utf-8")
            copy = await copy_for_sending(self._home, key, Path(folder, name), "")
        await conversation.say(item, key, copy)
        headings = clip("\n".join(f"▸ {heading}" for heading in changes), MAX_INLINE_CHARS // 4)
        sent = _("The diff of all {count} files is in {name}.", count=len(changes), name=name)
        return f"{headings}\n{sent}"


def _read_draft(context: ToolContext, folder: str) -> Bundle:
    access = access_for(context)
    real = access.locate(folder).path
    bundle = Bundle.read(real)
    for path in bundle.files:  # a folder within reach can hold a private one
        access.locate(str(real / path))
    return bundle


def _current(home: Home, name: str) -> _Current:
    root, skill = resolved(home / "skills"), Library(home).skills.get(name)
    usual = root / name
    folder = skill.path.parent if skill else usual
    if skill and folder.is_relative_to(root):
        return _Current(str(folder.relative_to(root)), dict(installed_files(folder)))
    if skill and resolved(usual) == folder:  # the link is replaced, and what it led to stays
        return _Current(name, dict(installed_files(folder)))
    if skill or os.path.lexists(usual):
        raise TauError(_("{path} is in the way. Move it, or rename the skill.", path=folder))
    return _Current(name, {})
