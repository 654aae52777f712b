"""An outgoing message as the parts that the outbox stores, one for each Telegram message."""

import re

from channels.telegram.styled import MAX_TEXT_UNITS, Span, clean, clip, split, units
from hub.channel import File, Outcome, Question, Reply
from tau_core.language import _
from tau_core.messages import Json

APPROVE, DENY, CHOOSE = "approve", "deny", "choose"
MAX_CAPTION_UNITS = 1024
MAX_MESSAGES = 10  # for one text; half of what a group may be sent in a minute
OUTCOME_UNITS = 300  # kept free in each part of a question

_MAYBE_MARKDOWN = re.compile(r"[*_`~\[|\\^]|\$\$|^ {0,3}[-+#>]", re.MULTILINE)
# Quoted words are the model's, and must not become links. A tap on a command drops its argument.
_INERT_IN_RECEIPTS = re.compile(r"“[^”]*”|/(?:undo|why) [0-9a-f]+")


def parts_of(message: Reply | File | Question | Outcome) -> list[Json]:
    match message:
        case Reply(quiet=True):
            text = clean(message.text)
            spans = [Span("code", *found.span()) for found in _INERT_IN_RECEIPTS.finditer(text)]
            return [part | {"disable_notification": True} for part in split(text, spans)]
        case Reply():
            return _messages_or_document(clean(message.text), message.markdown)
        case File():
            return _file(message)
        case Question():
            *first, last = _question(message)
            return [*first, last | {"reply_markup": _buttons(message)}]
        case Outcome():
            if not message.receipt:
                return list(split(clean(message.text)))
            ending = clip(f"\n\n{clean(message.text)}", OUTCOME_UNITS)
            last = _question(message.question)[-1]
            return [last | {"text": last["text"] + ending, "message_id": int(message.receipt)}]


def without_entities(part: Json) -> list[Json]:
    """The same words in plain text, followed by the addresses that its links hid."""
    addresses = [entity["url"] for entity in part["entities"] if "url" in entity]
    *first, last = split("\n".join([part["text"], *addresses]))
    return [*first, part | last]  # any buttons stay at the end


def without_document(part: Json) -> list[Json]:
    """The messages that the document stood for, but for the opening that went before it."""
    text, markdown = part["document"], part["name"].endswith(".md")
    messages = messages_of(text, markdown)
    # Markdown further on can change how the beginning reads, and then that is sent again.
    return messages[1:] if messages[0] == _messages_or_document(text, markdown)[0] else messages


def messages_of(text: str, markdown: bool) -> list[Json]:
    if markdown and _MAYBE_MARKDOWN.search(text):
        from channels.telegram.markdown import render

        if parts := list(split(*render(text))):
            return parts
    return list(split(text))


def _messages_or_document(text: str, markdown: bool) -> list[Json]:
    """A text that would flood the chat goes as its opening, and then whole in a file."""
    may_fit = len(text) <= MAX_MESSAGES * MAX_TEXT_UNITS
    messages = messages_of(text if may_fit else text[: 2 * MAX_TEXT_UNITS], markdown)
    if may_fit and len(messages) <= MAX_MESSAGES:
        return messages
    caption = _("That is only the beginning. The whole text is in this file.")
    name = "reply.md" if markdown else "reply.txt"
    return [*messages[:1], {"document": text, "name": name, "caption": caption, "upload": True}]


def _file(file: File) -> list[Json]:
    part, caption = {"path": file.path, "name": clean(file.name)}, clean(file.caption)
    if units(caption) <= MAX_CAPTION_UNITS:
        return [part | {"caption": caption}]
    return [part | {"caption": ""}, *_messages_or_document(caption, markdown=False)]


def _question(question: Question) -> list[Json]:
    """An approval is a block of code, where Telegram neither trims an indent nor makes a link."""
    text = clean(question.text)
    spans = [] if question.choices else [Span("pre", 0, len(text))]
    return list(split(text, spans, MAX_TEXT_UNITS - OUTCOME_UNITS))


def _buttons(question: Question) -> Json:
    approval = question.approval
    if question.choices:
        column = [
            [{"text": clean(label), "callback_data": f"{CHOOSE}:{approval} #{number}"}]
            for number, label in enumerate(question.choices, 1)
        ]
        return {"inline_keyboard": column}
    labels = {APPROVE: _("Approve"), DENY: _("Deny")}
    row = [{"text": text, "callback_data": f"{verb}:{approval}"} for verb, text in labels.items()]
    return {"inline_keyboard": [row]}
