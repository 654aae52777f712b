import pytest

from tau_core.errors import StorageError, TauError
from tau_core.home import Home
from tau_core.memory.store import MAX_FILE_BYTES, MAX_FILE_LINES, MarkdownStore


@pytest.fixture
def store(home):
    return MarkdownStore(Home(home))


@pytest.mark.parametrize("namespace", ["memory", "skills", "agents"])
def test_files_are_saved_listed_loaded_and_deleted(store, home, namespace):
    name = f"{namespace}/house/boiler.md"
    assert store.list(namespace) == []
    store.save(name, "Vaillant\n")
    for hidden in (".draft.md", "photo.png", ".git/config.md"):
        (home / namespace / hidden).parent.mkdir(exist_ok=True)
        (home / namespace / hidden).write_text("hidden")
    assert (store.list(namespace), store.load(name)) == ([name], "Vaillant\n")
    assert (home / name).stat().st_mode & 0o777 == 0o600
    store.delete(name)
    store.delete(name)
    assert (store.list(namespace), store.load(name)) == ([], "")


@pytest.mark.parametrize(
    "name",
    ["user.md", "memory/../user.md", "/memory/a.md", "memory/.a.md", "memory/a", "memory/\0.md"],
)
def test_a_name_cannot_leave_its_namespace(store, home, name):
    for action in (store.load, store.delete, lambda name: store.save(name, "x")):
        with pytest.raises(TauError, match="no visible"):
            action(name)
    assert list(home.iterdir()) == []


def test_only_a_change_is_written(store, home):
    assert store.save("memory/a.md", "one")
    before = (home / "memory/a.md").stat().st_ino
    assert not store.save("memory/a.md", "one")
    assert (home / "memory/a.md").stat().st_ino == before


def test_a_save_keeps_the_owners_link_mode_bom_and_line_ends(store, facts_file, tmp_path):
    real = tmp_path / "vault.md"
    real.write_bytes(b"\xef\xbb\xbfone\r\n")
    real.chmod(0o640)
    facts_file.symlink_to(real)
    store.save("memory/MEMORY.md", store.load("memory/MEMORY.md") + "two\n")
    assert real.read_bytes() == b"\xef\xbb\xbfone\r\ntwo\r\n"
    assert facts_file.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_link_back_to_its_own_folder_is_listed_once(store, facts_file):
    facts_file.touch()
    facts_file.with_name("again").symlink_to(facts_file.parent)
    assert store.list("memory") == ["memory/MEMORY.md"]


def test_a_save_that_cannot_be_made_says_why(store, home):
    with pytest.raises(TauError, match="larger than 8 MiB"):
        store.save("agents/a.md", "x" * (MAX_FILE_BYTES + 1))
    (home / "memory").write_text("a file")
    with pytest.raises(StorageError, match=r"Cannot change memory/a\.md"):
        store.save("memory/a.md", "x")


def test_a_file_of_too_many_lines_is_neither_made_nor_read(store, facts_file):
    full = "tea\n" * MAX_FILE_LINES
    store.save("memory/MEMORY.md", full)
    with pytest.raises(TauError, match="would have more than 100,000 lines"):
        store.save("memory/MEMORY.md", full + "milk\n")
    assert store.load("memory/MEMORY.md") == full
    facts_file.write_text(full + "milk\n")
    with pytest.raises(TauError, match=r"MEMORY\.md has more than 100,000 lines"):
        store.load("memory/MEMORY.md")
