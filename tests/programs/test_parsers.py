"""Route patterns, the event stream's lines, and the count of a body's values."""

import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from hub.control_api.event_stream import WRITE_BYTES, in_pieces, line_of
from hub.control_api.routes import Route, RouteTable
from hub.events import Event
from hub.programs.json_values import limit_values
from tau_core.errors import TauError
from tau_core.events import TextDelta

segments = st.text(st.characters(exclude_characters="/"), min_size=1)
literals = st.text("ab.*+?()[]|^$\\\n", min_size=1)
texts = st.text('a,[{"\\\n')
documents = st.recursive(
    texts | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=12,
)


@given(literals, literals, segments)
def test_a_literal_matches_only_itself_and_a_parameter_one_segment(literal, other, value):
    routes = RouteTable()
    routes.add(Route("GET", f"/{literal}/{{name}}"), print)
    assert routes.resolve("GET", f"/{literal}/{value}")[2] == {"name": value}
    for path in {f"/{other}/{value}", f"/{literal}/{value}/"} - {f"/{literal}/{value}"}:
        with pytest.raises(web.HTTPNotFound):
            routes.resolve("GET", path)


@given(st.text("/{}:ab1[]()+\\"))
def test_a_path_is_added_or_refused_with_a_value_error(path):
    routes = RouteTable()
    try:
        remove = routes.add(Route("GET", f"/{path}"), print)
    except ValueError:
        assert not list(routes)
    else:
        assert [route.method for route in routes] == ["GET"]
        remove()
        assert not list(routes)


@pytest.mark.parametrize("path", ["/{a}/{a}", "/{1}", "/{a:(}"])
def test_a_broken_pattern_is_named(path):
    with pytest.raises(ValueError, match="no valid pattern"):
        RouteTable().add(Route("GET", path), print)


@given(st.lists(st.tuples(st.text(), st.sampled_from([1, 1, WRITE_BYTES // 4])), max_size=5))
def test_any_text_comes_through_as_one_line_of_its_event(pieces):
    events = [Event(TextDelta(text * times)) for text, times in pieces]
    written = list(in_pieces(map(line_of, events)))
    assert all(0 < len(piece) < 2 * WRITE_BYTES for piece in written)
    lines = filter(None, b"".join(written).splitlines())
    assert [json.loads(line.removeprefix(b"data: ")) for line in lines] == [
        event.to_json() for event in events
    ]


def values_in(document):
    """An empty list or object counts as if it held one."""
    if not isinstance(document, list | dict):
        return 0
    inner = document.values() if isinstance(document, dict) else document
    return max(len(inner), 1) + sum(map(values_in, inner))


@given(documents)
def test_values_are_counted_whatever_the_texts_hold(document):
    data, count = json.dumps(document).encode(), values_in(document)
    limit_values(data, count)
    if count:
        with pytest.raises(TauError, match="JSON values"):
            limit_values(data, count - 1)
