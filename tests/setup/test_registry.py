import pytest
from hypothesis import given
from hypothesis import strategies as st

from tau_core import EntityRef, NotFoundError, Registry
from tau_core.registry import RegistryError, Remote


def ref(version="*"):
    return EntityRef("tool", "clock", version)


def holding(*versions):
    registry = Registry()
    for version in versions:
        registry.register(ref(version), version)
    return registry


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("*", "1.10"),
        ("1.2", "1.2"),
        ("1.2.0", "1.2"),
        ("<1.10", "1.9"),
        ("1.*", "1.10"),
        (">5", "*"),
    ],
)
def test_a_specifier_picks_among_versions(wanted, found):
    assert holding("1.9", "*", "1.10", "1.2").get(ref(wanted)) == found


@pytest.mark.parametrize("wanted", [ref("2"), EntityRef("tool", "x"), EntityRef("x", "clock")])
def test_there_is_no_default(wanted):
    with pytest.raises(NotFoundError, match="is not registered"):
        holding("1").get(wanted)


def test_a_duplicate_is_refused_however_it_is_spelt_unless_it_overrides():
    registry = holding("1.0")
    with pytest.raises(RegistryError, match="override=True"):
        registry.register(ref("1.0.0"), "new")
    assert registry.get(ref()) == "1.0"
    registry.register(ref("1"), "new", override=True)
    assert registry.get(ref()) == "new"


def test_factories_run_on_each_get_and_urls_keep_their_protocol():
    registry = Registry()
    registry.register(ref("1"), factory=iter("ab").__next__)
    registry.register(ref("2"), url="http://127.0.0.1/mcp", protocol="mcp")
    assert [registry.get(ref("1")), registry.get(ref("1"))] == ["a", "b"]
    assert registry.get(ref("2")) == Remote("http://127.0.0.1/mcp", "mcp")


@pytest.mark.parametrize(
    ("version", "entry", "cause"),
    [
        ("*", {"url": "http://127.0.0.1"}, "needs a protocol"),
        ("*", {}, "exactly one"),
        ("*", {"instance": 1, "factory": int}, "exactly one"),
        (">=1", {"instance": 1}, "must be like 1.2.0"),
    ],
)
def test_a_malformed_entry_is_refused(version, entry, cause):
    registry = Registry()
    with pytest.raises(RegistryError, match=cause):
        registry.register(ref(version), **entry)
    assert not list(registry.refs("tool"))


def test_a_malformed_specifier_is_not_served_by_the_catch_all():
    with pytest.raises(RegistryError, match="must be like"):
        holding("*").get(ref("newest"))


def test_an_entry_is_removed_once():
    registry = holding("1", "2")
    registry.remove(ref("2.0"))
    assert registry.get(ref()) == "1"
    with pytest.raises(NotFoundError):
        registry.remove(ref("2"))


VERSIONS = st.tuples(st.integers(0, 3), st.integers(0, 12))


@given(st.lists(VERSIONS), VERSIONS, st.booleans())
def test_get_gives_the_newest_match_after_any_additions_and_removals(toggled, limit, catch_all):
    registry, present = holding(*["*"] * catch_all), set()
    for version in toggled:
        if version in present:
            registry.remove(ref("{}.{}".format(*version)))
        else:
            registry.register(ref("{}.{}".format(*version)), version)
        present ^= {version}
    wanted, matches = ref("<={}.{}".format(*limit)), [v for v in present if v <= limit]
    if matches or catch_all:
        assert registry.get(wanted) == max(matches, default="*")
    else:
        with pytest.raises(NotFoundError):
            registry.get(wanted)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [(("tool", "a", None), "version"), (("tool", "a", 1.2), "version"), (("tool", ["a"]), "id")],
)
def test_a_reference_that_is_not_text_is_refused_by_cause(parts, cause):
    with pytest.raises(RegistryError, match=f"The {cause} of an entry must be text"):
        Registry().get(EntityRef(*parts))
