"""Find a running Ollama, and a model in it that can call tools."""

import contextlib
import http.client
import json
import urllib.request
from collections.abc import Mapping
from typing import Any

from tau_core.errors import ConfigError
from tau_core.models.ollama import server_url

ANSWER_WITHIN_S = 1


def find_ollama(env: Mapping[str, str]) -> dict[str, str]:
    """The keys of a role on it, if it runs. ``model_id`` is the newest model that fits, if any."""
    with contextlib.suppress(
        ConfigError, OSError, ValueError, LookupError, TypeError, http.client.HTTPException
    ):
        url = server_url(env)
        models = _ask(f"{url}/api/tags")["models"] or []
        installed = (model["name"] for model in models if "remote_host" not in model)
        fitting = (name for name in installed if _calls_tools(url, name))
        return {"base_url": url, "model_id": next(fitting, "")}
    return {}


def _calls_tools(url: str, name: str) -> bool:
    with contextlib.suppress(urllib.error.HTTPError, KeyError):  # one damaged model hides no other
        return "tools" in _ask(f"{url}/api/show", {"model": name})["capabilities"]
    return False


def _ask(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=ANSWER_WITHIN_S) as response:
        return json.load(response)
