"""The download of a speech model, from a stand-in for Hugging Face."""

import psutil
import pytest
from aiohttp import web

from channels.voice import SpeechUnavailable
from tests.support.network import Office


async def test_the_download_gets_proxy_certificate_and_token_unseen(home, speech_with, monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "HF_ENDPOINT", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    tokens, shown = [], []

    def answer(request):
        tokens.append(request.headers.get("Authorization"))
        shown.extend(f"{each.environ()} {each.cmdline()}" for each in psutil.Process().children())
        return web.json_response([])

    async with Office(home) as office:
        office.answer = answer
        with (home / ".env").open("a") as file:
            file.write(f"HF_ENDPOINT={office.url}\nHF_TOKEN=hf_canary_token\n")
        async with speech_with(model="firm/private", voices={"en": "system"}) as speech:
            with pytest.raises(SpeechUnavailable, match="firm/private has neither"):
                await speech.warm_up()
    assert set(tokens) == {"Bearer hf_canary_token"}
    assert shown
    assert not any(secret in text for text in shown for secret in ("canary", "p%40ss"))
