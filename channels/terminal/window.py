"""The interactive chat: what each key and each event does."""

import asyncio
import contextlib
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.filters import Condition, has_completions, has_focus
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from channels.terminal.consent import Answer
from channels.terminal.history import PrivateHistory
from channels.terminal.mentions import attach_mentioned, mentions_in
from channels.terminal.menus import menu_for
from channels.terminal.own_command import SHOWN_CHARS, OwnCommand
from channels.terminal.picker import Picker
from channels.terminal.questions import ApprovalQueue
from channels.terminal.screen import LineCompleter, Screen
from channels.terminal.typeset import PROMPT_MARK, Block
from channels.terminal.view import ChatView, abridged
from hub import events
from hub.client.api import HubDown
from hub.client.link import UNSAVED, Link, Message
from hub.events import Event
from tau_core.errors import TauError
from tau_core.language import _

RECALLED_ENTRIES = 12
RECALLED_AFTER_MOVE = 4
RECHECK_S = 0.1

_FAR_MOVE = re.compile(r"\s*/(tree|resume)\s", re.IGNORECASE)


class Window:
    def __init__(self, link: Link) -> None:
        if not os.isatty(1):
            raise TauError("The output is not a terminal. Use `tau chat -p TEXT` for one answer.")
        link.adopt_language()
        self._link = link
        self._view = ChatView(link.window)
        self._questions = ApprovalQueue(self._view, link.conversation)
        self._completer = LineCompleter()
        self._requests = ThreadPoolExecutor(1)  # in order, and never in the way of a key
        self._recheck: asyncio.TimerHandle | None = None
        self._command: asyncio.Task[None] | None = None
        self._pasted: set[str] = set()  # mentions that the owner did not type
        is_saved = not link.conversation.startswith(UNSAVED)
        self._line = Buffer(
            history=PrivateHistory(link.home.data / "chat.history") if is_saved else None,
            completer=self._completer,
            complete_while_typing=True,
        )
        self._picker = Picker(self._take_choice, self._complain)
        self._screen = Screen(
            self._view, self._line, self._picker, self._keys(), self._status, self._prompt
        )
        self._app = self._screen.app
        self._app.before_render += lambda _: self._time_the_prompt()

    def run(self) -> None:
        hub = " · " + _("temporary hub") if self._link.temporary else ""
        greeting = f"tau · {self._link.conversation}{hub} · /help · " + _("Ctrl+D leaves")
        self._view.add(Block("aside", greeting))
        self._view.recall(self._link.recent(RECALLED_ENTRIES))
        self._load_commands()
        with self._requests, contextlib.suppress(EOFError):
            self._app.run(pre_run=self._begin)
        if self._link.has_unsent:
            self._view.add(Block("error", _("No hub answered: the last message was not sent.")))
        elif self._link.busy and self._link.temporary:
            self._view.add(Block("aside", _("The turn goes on when a hub runs again.")))
        elif self._link.busy:
            self._view.add(Block("aside", _("The turn goes on in the hub.")))
        self._screen.print_blocks()

    def _begin(self) -> None:
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        far_moves = set()  # commands after which the scrollback no longer says where we are
        try:
            for event in self._link.events():
                self._hand_over(self._show, event)
                body = event.body
                if event.conversation != self._link.conversation:
                    continue
                if isinstance(body, events.MessageAccepted) and _FAR_MOVE.match(body.text):
                    far_moves.add(body.id)
                elif isinstance(body, events.Moved) and event.turn in far_moves:
                    self._hand_over(self._view.resume, self._link.recent(RECALLED_AFTER_MOVE))
        except Exception as error:
            self._hand_over(self._leave, error)

    def _hand_over(self, action: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # the window has closed
            self._loop.call_soon_threadsafe(action, *arguments)

    def _show(self, event: Event) -> None:
        if isinstance(event.body, events.ApprovalAsked):
            self._questions.add(event.body, event.conversation)
        elif isinstance(event.body, events.ApprovalEnded):
            self._questions.end(event.body)
        elif event.conversation == self._link.conversation:
            self._view.follow(event)
        if isinstance(event.body, events.CommandsChanged | events.Connected):
            self._request(self._load_commands)
        self._app.invalidate()

    def _request(self, call: Callable[..., None], *arguments: object) -> None:
        def attempt() -> None:
            try:
                call(*arguments)
            except TauError as error:
                self._hand_over(self._complain, error)
            self._hand_over(self._app.invalidate)

        self._requests.submit(attempt)

    def _complain(self, error: TauError) -> None:
        self._view.add(Block("error", str(error)))

    def _load_commands(self) -> None:
        with contextlib.suppress(HubDown):
            self._completer.commands = self._link.commands()

    def _status(self) -> str:
        if self._questions.current:
            if self._line.text and not self._questions.prompting:
                return _("Clear the line to answer the question above.")
            return ""
        if self._command:
            return _("{activity} · Ctrl+C stops", activity=_("Running your command"))
        if self._link.busy:
            return _("{activity} · Ctrl+C stops", activity=self._view.activity or _("Working"))
        return self._view.activity

    def _prompt(self) -> tuple[str, str]:
        if self._questions.prompting:
            return "class:question bold", self._questions.prompt
        return "class:prompt", PROMPT_MARK

    def _time_the_prompt(self) -> None:
        is_free = not (self._line.text or self._picker.is_open)
        self._questions.note_drawing(line_is_empty=is_free)
        if self._recheck:
            self._recheck.cancel()
        if self._questions.current and is_free and not self._questions.prompting:
            self._recheck = self._loop.call_later(RECHECK_S, self._app.invalidate)

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        typing = has_focus(self._line)
        empty = Condition(lambda: not self._line.text)
        keys.add("enter", filter=typing)(lambda _: self._enter())
        keys.add("escape", "enter", filter=typing)(lambda _: self._line.insert_text("\n"))
        keys.add("c-j", filter=typing)(lambda _: self._line.insert_text("\n"))
        keys.add("c-c", filter=typing)(lambda _: self._interrupt())
        keys.add(Keys.SIGINT)(lambda _: self._interrupt())
        keys.add("c-d", filter=typing & empty)(lambda _: self._leave(EOFError()))
        keys.add("tab", filter=typing & ~has_completions)(lambda _: self._complete())
        keys.add("c-z")(lambda _: self._suspend())
        keys.add(Keys.BracketedPaste)(self._paste)
        return keys

    def _enter(self) -> None:
        text, approval = self._line.text, self._questions.current
        answer = self._questions.answer_in(text)
        if approval and answer is not None:
            self._answer(approval, answer)
            self._line.reset()
        elif not text.strip():
            self._line.reset()
        else:
            try:
                self._submit(text)
            except TauError as error:
                self._complain(error)
            else:
                self._line.reset(append_to_history=True)
                self._pasted.clear()
        self._questions.distrust_line()

    def _submit(self, text: str) -> None:
        if self._command:  # or a question about its output could overtake that
            raise TauError(_("Your command is still running. Wait for it, or stop it with Ctrl+C."))
        if menu := menu_for(text, self._link):
            self._picker.open(menu)
            return
        files = []
        if text.startswith("!") and (own := OwnCommand(text)).command:
            self._command = self._app.create_background_task(self._run(own))
        else:
            files = attach_mentioned(text, but=self._pasted)
            self._request(self._link.send, Message(text.rstrip(), files=files))
        self._view.add(Block("user", text))
        for file in files:
            self._view.add(Block("result", _("attached {name}", name=file.name)))

    def _take_choice(self, command: str) -> None:
        if command.endswith(" "):
            self._line.insert_text(command)
        else:
            self._submit(command)

    async def _run(self, own: OwnCommand) -> None:
        printed = await own.run()
        self._command = None
        self._view.add(Block("aside", abridged(printed, SHOWN_CHARS)))
        if own.is_shared:
            self._request(self._link.send, Message(own.note(printed), is_note=True))
        self._app.invalidate()

    def _answer(self, approval: str, answer: Answer) -> None:
        if self._questions.prompting:
            self._request(self._link.answer, approval, *answer)
            self._questions.drop(approval)
        else:
            remark = _("That was typed ahead or pasted, so it is no answer.")
            self._view.add(Block("aside", remark))

    def _complete(self) -> None:
        """For a Tab that is quicker than the menu, which the usual binding would drop."""
        offered = self._completer.get_completions(self._line.document, CompleteEvent())
        if first := next(offered, None):
            self._line.apply_completion(first)

    def _paste(self, key: KeyPressEvent) -> None:
        self._questions.distrust_line()
        self._pasted.update(mentions_in(key.data))
        key.current_buffer.insert_text(key.data.replace("\r\n", "\n").replace("\r", "\n"))

    def _interrupt(self) -> None:
        if self._command:
            self._loop.call_soon(self._command.cancel)  # by then it has begun, and can tidy up
        elif self._link.busy:
            self._request(self._link.send, Message("/stop"))
        else:
            self._line.reset()

    def _suspend(self) -> None:
        self._questions.distrust_line()
        self._app.suspend_to_background()

    def _leave(self, cause: Exception) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit(exception=cause)
