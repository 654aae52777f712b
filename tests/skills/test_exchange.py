import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tau_core.errors import TauError
from tau_core.sandbox.network_hook import Request, Response
from tau_core.sandbox.secrets_exchange import Exchange, stand_in
from tau_core.sandbox.secrets_redaction import WINDOW_BYTES, redact
from tau_core.skill_access import Secret

VALUE, FAKE, HOST = "s3cr/et+&<Key>~?0123", stand_in("KEY"), "api.example"
BEARER = ("authorization", f"Bearer {FAKE}")


def basic(login):
    return "authorization", "Basic " + base64.b64encode(login.encode()).decode()


async def exchange(*headers, answer=lambda _: Response(200, [], b""), **fields):
    usual = {"method": "GET", "scheme": "https", "host": HOST, "target": "/", "body": b""}
    sent, notes = [], []

    async def send(request):
        sent.append(request)
        return answer(request)

    secrets = [Secret("KEY", VALUE, HOST), Secret("OTHER", "another-value", "other.example")]
    response = await Exchange(secrets, notes)(Request(headers=[*headers], **usual | fields), send)
    return sent[0], response, notes


@pytest.mark.parametrize(
    "spell",
    [
        lambda key: ("authorization", f"Bearer {key}"),
        lambda key: ("authorization", f'Token token="{key}"'),
        lambda key: ("x-goog-api-key", key),
        lambda key: ("private-token", key),
        lambda key: ("apikey", key),
        lambda key: basic(f"me:{key}"),
        lambda key: basic(f"{key}:"),
    ],
)
async def test_a_credential_is_filled_in(spell):
    sent, _, notes = await exchange(spell(FAKE))
    assert (sent.headers, notes) == ([spell(VALUE)], [])


async def test_the_query_is_filled_in_only_where_it_logs_in():
    sent, *_ = await exchange(target=f"/{FAKE}?api_key={FAKE}&text={FAKE}")
    assert sent.target == f"/{FAKE}?api_key={quote(VALUE, safe='')}&text={FAKE}"
    sent, *_ = await exchange(BEARER, target=f"/put?key={FAKE}")
    assert sent.target == f"/put?key={FAKE}"


@pytest.mark.parametrize(
    "header",
    [
        ("user-agent", FAKE),
        ("x-amz-meta-key", FAKE),
        ("idempotency-key", FAKE),
        ("authorization", f"Bearer {FAKE}, and more"),
        ("authorization", f"Bearer {stand_in('OTHER')}"),
    ],
)
async def test_no_other_place_is_filled_in_and_the_model_is_told(header):
    sent, _, notes = await exchange(header, body=FAKE.encode())
    assert (sent.headers, sent.body) == ([header], FAKE.encode())
    assert "as it was" in notes[0]


async def test_routes_that_would_show_it_are_refused():
    with pytest.raises(TauError, match="only over https"):
        await exchange(BEARER, scheme="http")
    with pytest.raises(TauError, match="in part"):
        await exchange(BEARER, answer=lambda _: Response(206, [], VALUE[:5].encode()))
    sent, *_ = await exchange(BEARER, ("range", "bytes=0-4"), ("x-ms-range", "bytes=0-4"))
    assert len(sent.headers) == 1


async def test_an_echoed_basic_login_is_hidden_even_if_encoded_again():
    def echo(request):
        login = request.headers[0][1]
        return Response(200, [("x-seen", login)], base64.b64encode(login.encode()))

    sent, response, _ = await exchange(basic(f"me:{FAKE}"), answer=echo)
    assert response.headers == [("x-seen", basic(f"me:{FAKE}")[1])]
    assert base64.b64encode(sent.headers[0][1].encode())[12:28] not in response.body


SPELLINGS = [
    str.encode,
    lambda text: quote(text, safe="").encode(),
    lambda text: quote(quote(text)).encode(),
    lambda text: quote_plus(text).encode(),
    lambda text: json.dumps(text).replace("/", "\\/").replace("<", "\\u003c").encode(),
    lambda text: json.dumps(json.dumps(text)).encode(),
    lambda text: html.escape(text).encode(),
    lambda text: text.encode("utf-16"),
    lambda text: text.encode().hex().upper().encode(),
    lambda text: base64.encodebytes(text.encode()),
    lambda text: base64.urlsafe_b64encode(text.encode()),
    lambda text: quote(base64.b64encode(text.encode()), safe="").encode(),
]


@pytest.mark.parametrize("secret", [VALUE, "pass \"word' \\ again"])
@given(st.sampled_from(SPELLINGS), st.integers(0, 80), st.integers(0, 3))
def test_common_spellings_are_found_at_any_offset(secret, spell, before, after):
    whole, cut = (spell("." * before + text + "." * after) for text in (secret, secret[:-2]))
    assert redact(whole, {secret: "GONE"}).count(b"GONE") == 1
    assert redact(cut, {secret: "GONE"}) == cut  # or it would confirm a guess


@pytest.mark.parametrize("early", [0, 1, len(VALUE) - 1, len(VALUE)])
def test_a_value_across_two_windows_is_found(early):
    padding = b"." * (WINDOW_BYTES - early)
    assert redact(padding + VALUE.encode() * 2 + b"!", {VALUE: "X"}) == padding + b"XX!"
