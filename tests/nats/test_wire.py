import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.services.nats.wire import read_request, ticket_for
from tau_core.errors import TauError

values = st.text() | st.integers() | st.none() | st.lists(st.text(), max_size=2)
objects = st.dictionaries(st.sampled_from(["text", "id", "reply_to", "other"]), values)


@given(st.binary() | objects.map(lambda fields: json.dumps(fields).encode()))
def test_any_bytes_get_a_ticket_for_one_plain_subject(data):
    ticket = ticket_for("key", data)
    assert re.fullmatch(r"[\w-]+", ticket.reply_to, re.ASCII)
    try:
        request = read_request(data)
    except TauError:
        return
    assert (ticket.id, ticket.reply_to) == (request.id, request.reply_to)


@pytest.mark.parametrize(("field", "most"), [("id", 256), ("reply_to", 64), ("text", 999_988)])
def test_each_limit_is_where_the_manual_says(field, most):
    def message(size):
        return json.dumps({"text": "hi"} | {field: "x" * size}).encode()

    assert len(getattr(read_request(message(most)), field)) == most
    with pytest.raises(TauError, match=rf"{most}|1,000,000 bytes"):
        read_request(message(most + 1))
