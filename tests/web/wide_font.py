"""A font of the tests' own, so that a layout does not depend on what the machine has."""

import io

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

EM = 1000
ADVANCE = 800  # of every character; Verdana's and DejaVu's average about 550


async def use_wide_font(page):
    await page.evaluate(
        """async (bytes) => {
            document.fonts.add(await new FontFace("Wide", new Uint8Array(bytes)).load());
            document.body.style.fontFamily = "Wide";
            document.body.style.setProperty("--mono", "Wide");
        }""",
        list(_font()),
    )


def _font():
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0))
    for corner in ((100, 500), (ADVANCE - 100, 500), (ADVANCE - 100, 0)):
        pen.lineTo(corner)
    pen.closePath()
    glyphs = dict.fromkeys((".notdef", "box"), pen.glyph())
    builder = FontBuilder(EM)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys([*range(0x20, 0x180), *range(0x2010, 0x2030)], "box"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (ADVANCE, 100)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Wide", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(file := io.BytesIO())
    return file.getvalue()
