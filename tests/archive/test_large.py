import tracemalloc
from contextlib import closing

import pytest

from hub.archive.importing import read_import
from hub.archive.spool import Spool
from tau_core import Config, open_session_store
from tau_core.errors import StorageError
from tau_core.home import Home
from tests.archive.samples import imported, pi_file, user


@pytest.mark.parametrize("backend", ["sqlite", "file"])
async def test_an_import_is_never_in_memory_whole(tmp_path, backend):
    home, source = Home(tmp_path), tmp_path / "pi.jsonl"
    source.write_bytes(pi_file(*[user("word " * 10_000)] * 200))
    store = open_session_store(Config.load(home, {}, f"sessions.backend = '{backend}'"))
    imported(pi_file(user("so that the codec is built")))
    tracemalloc.start()
    try:
        with source.open("rb") as file, read_import(file, home) as new:
            await store.append(new.session, new.records)
        _, peak = tracemalloc.get_traced_memory()
        assert await store.length(new.session) == len(new.records) > 200
    finally:
        tracemalloc.stop()
        await store.close()
    assert peak < source.stat().st_size / 5


def test_a_spool_reads_like_a_list(tmp_path):
    home, texts = Home(tmp_path), ["çay", "", "two\nlines"]
    with pytest.raises(StorageError, match="Cannot write to"):
        Spool(home)
    home.prepare()
    with closing(Spool(home)) as spool:
        for text in texts:
            spool.append(text)
        assert (list(spool), spool[1:], spool[-1]) == (texts, texts[1:], texts[-1])
    assert not list(home.data.iterdir())
