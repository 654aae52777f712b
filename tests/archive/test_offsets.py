import pytest

from tau_core import Config
from tau_core.sessions.file import FileStore
from tau_core.sessions.offsets import SAVE_EVERY

RECORDS = [f'{{"n":{number}}}' for number in range(SAVE_EVERY + 2)]


@pytest.mark.parametrize(
    ("name", "change", "expected"),
    [
        ("main.jsonl", lambda content: content + b'{"torn', RECORDS),
        ("main.jsonl", lambda content: content.partition(b"\n")[2], RECORDS[1:]),
        ("main.jsonl", lambda content: content[:16], RECORDS[:2]),
        ("main.at", lambda content: content[:8] + b"\x01" + content[9:], RECORDS),
        ("main.at", lambda content: content[:-3], RECORDS),
        ("main.at", lambda content: b"", RECORDS),
    ],
)
async def test_saved_offsets_count_only_while_they_fit(home, name, change, expected):
    writer, folder = FileStore(Config.load()), home / "data/sessions"
    await writer.append("main", RECORDS[:-1])
    await writer.append("main", RECORDS[-1:])
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    reader = FileStore(Config.load())
    assert await reader.length("main") == len(expected)
    assert await reader.read("main", 1, len(RECORDS)) == expected[1:]
    await reader.delete("main")
    assert list(folder.iterdir()) == []
