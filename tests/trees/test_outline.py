import pytest

from hub.commands.drawing import draw
from hub.trees.outline import Outline
from tau_core.messages import Text, UserMessage
from tau_core.sessions.entries import ENTRY_CODEC, Entry
from tau_core.sessions.memory import MemoryStore

COUNT = 3000
PARENTS = {"deep": lambda n: n - 1, "wide": lambda n: 0, "comb": lambda n: (n - 1) // 2 * 2}


@pytest.mark.parametrize("shape", PARENTS)
async def test_a_large_tree_fits_one_message_and_pages_whole(shape):
    store, body = MemoryStore(), UserMessage((Text("😀\n" * 200),))
    entries = (
        Entry(f"{n:06}", f"{PARENTS[shape](n):06}" if n else None, n, "t", body)
        for n in range(COUNT)
    )
    await store.append("s", [ENTRY_CODEC.encode(entry) for entry in entries])
    outline = await Outline.of(store, "s")
    text = await draw(outline)
    assert len(text.encode("utf-16-le")) // 2 < 4096
    assert "you are here" in text
    pages = [await outline.page(before, 1000) for before in (1000, 2000, None)]
    assert len({row["id"] for page in pages for row in page["rows"]}) == COUNT
