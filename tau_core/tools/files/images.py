"""Pictures, made small enough for a model. This runs in a worker."""

import base64
import io
import re
from typing import TYPE_CHECKING, BinaryIO, TypedDict

from tau_core.errors import TauError

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 1568  # providers scale anything larger down
MAX_PIXELS = 80_000_000
MAX_PNG_BYTES = 500_000
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP")
ACCEPTED_FORMATS = ("PNG", "JPEG", "WEBP")
ACCEPTED_SIDE = 2000  # Claude's limit once a conversation holds more than 20 images
ACCEPTED_BYTES = 1_000_000

_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0", re.DOTALL
)


class Picture(TypedDict):
    media_type: str
    data: str  # base64
    width: int  # before it was scaled down
    height: int


def is_image(head: bytes) -> bool:
    return _SIGNATURE.match(head) is not None


def load_picture(file: BinaryIO) -> Picture:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # counted below, after a JPEG has been told to load small
    try:
        image = Image.open(file, formats=FORMATS)
        width, height = image.size
        image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
        if image.width * image.height > MAX_PIXELS:
            raise TauError(f"The image has more than {MAX_PIXELS:,} pixels: {width} x {height}.")
        picture = as_picture(image)
    except (OSError, SyntaxError, ValueError):
        raise TauError("The image is damaged.") from None
    return {**picture, "width": width, "height": height}


def refit(content: bytes) -> Picture | None:
    """An attached image in a form that every provider takes; unchanged if it is in one."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # only the header is read here
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
    except (OSError, SyntaxError, ValueError):
        return None  # a form such as HEIC, which some providers read
    is_small = max(image.size) <= ACCEPTED_SIDE and len(content) <= ACCEPTED_BYTES
    if is_small and image.format in ACCEPTED_FORMATS:
        data = base64.b64encode(content).decode()
        kind = f"image/{image.format.lower()}"
        return Picture(media_type=kind, data=data, width=image.width, height=image.height)
    return load_picture(io.BytesIO(content))


def as_picture(image: "Image") -> Picture:
    """Upright, without metadata, and as a PNG unless that would be large."""
    from PIL import ImageOps

    width, height = image.size
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):  # converting would clip it to white
        image = image.convert("I").point(lambda level: level / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.info.clear()
    kind, content = "png", _encode(image, "png")
    if len(content) > MAX_PNG_BYTES:
        kind, content = "jpeg", _encode(_on_white(image), "jpeg")
    data = base64.b64encode(content).decode()
    return Picture(media_type=f"image/{kind}", data=data, width=width, height=height)


def _on_white(image: "Image") -> "Image":
    from PIL import Image

    paper = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")


def _encode(image: "Image", kind: str) -> bytes:
    content = io.BytesIO()
    image.save(content, kind, quality=85, compress_level=3)
    return content.getvalue()
