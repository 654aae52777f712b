"""A prompt's blocks as one message for the hub."""

import base64
import re
from collections.abc import Sequence

from acp import schema

from hub.channel import MAX_ATTACHMENT_BYTES
from hub.client.link import Attached, Message
from tau_core.codec import well_formed
from tau_core.errors import TauError


class BadPrompt(TauError):
    pass


def message_from(blocks: Sequence[object]) -> Message:
    """Each resource is named where it stood, and its content goes along as context."""
    words: list[str] = []
    context: list[str] = []
    images: list[Attached] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ResourceContentBlock():
                words.append(f"[{block.name}]({block.uri})")
            case schema.ImageContentBlock():
                images.append(_image(block.data, block.mime_type))
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as it):
                words.append(f"<{it.uri}>")
                context.append(f"Content of <{it.uri}>:\n{fenced(it.text)}")
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as it):
                images.append(_image(it.blob, it.mime_type or "application/octet-stream"))
            case _:
                raise BadPrompt("A prompt can hold text, images, resources and links; no audio.")
    text = " ".join(word.strip(" ") for word in words)
    try:
        return Message(well_formed(text), well_formed("\n\n".join(context)), images)
    except TauError as error:
        raise BadPrompt(str(error)) from None


def fenced(text: str) -> str:
    """Markdown that shows ``text`` literally."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}\n{text}\n{fence}"


def _image(data: str, media_type: str) -> Attached:
    try:
        content = base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise BadPrompt("An image is not valid base64.") from None
    if not 0 < len(content) <= MAX_ATTACHMENT_BYTES:
        raise BadPrompt(f"An image must hold 1 byte to {MAX_ATTACHMENT_BYTES // 2**20} MiB.")
    return Attached("image", content, media_type.strip().lower())
