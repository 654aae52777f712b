"""Signs in an answer that a server has passed the call on to a model that costs money."""

import math
from collections.abc import Mapping
from urllib.parse import urlsplit

from tau_core.hosts import is_private_url, without_login
from tau_core.messages import Json
from tau_core.models.listing import hosted_name
from tau_core.models.progress import Progress, Upstream

_SELLERS_HEADERS = ("openai-organization", "openai-project", "anthropic-organization-id")
_LITELLM_AT_HOME = ("ollama/", "ollama_chat/", "lm_studio/", "hosted_vllm/", "llamafile/")


def read_headers(headers: Mapping[str, str], is_whole: bool, progress: Progress) -> None:
    """LiteLLM answers under the alias, and says only here who served it."""
    name = headers.get("x-litellm-model-name", "")
    url = headers.get("x-litellm-model-api-base", "")
    if is_whole:  # a stream's headers leave before its cost is known
        progress.usd = _dollars(headers.get("x-litellm-response-cost")) or None
    if url:
        is_paid = not is_private_url(url) or bool(hosted_name(name))
    else:
        is_litellm = any(header.lower().startswith("x-litellm-") for header in headers)
        is_paid = is_litellm and not name.startswith(_LITELLM_AT_HOME)
    if is_paid or progress.usd or any(header in headers for header in _SELLERS_HEADERS):
        progress.upstream = Upstream(hosted_name(name) or name.split("/", 1)[-1], _public(url))


def read_event(event: Json, progress: Progress) -> None:
    """Most other gateways leave the real model's name in the answer, and some add its cost."""
    answer = event.get("response") or event.get("message") or event
    if not isinstance(answer, dict):
        return
    if isinstance(usage := answer.get("usage") or event.get("usage"), dict):
        progress.usd = _cost_in(usage, progress.usd)
    if not (progress.upstream and progress.upstream.model_id):
        name = str(answer.get("model") or answer.get("modelVersion") or event.get("model") or "")
        if (hosted := hosted_name(name)) or (progress.usd and not progress.upstream):
            progress.upstream = Upstream(hosted or name)


def _cost_in(usage: Json, otherwise: float | None) -> float | None:
    usd = _dollars(usage.get("cost"))
    if usd is None or not isinstance(details := usage.get("cost_details"), dict):
        return usd or otherwise  # LiteLLM gives 0 for a model whose price it does not know
    if usage.get("is_byok"):  # OpenRouter charges a fee, and the seller bills the owner's own key
        return usd + (_dollars(details.get("upstream_inference_cost")) or 0) or otherwise
    return usd


def _dollars(value: object) -> float | None:
    try:
        usd = float(str(value))
    except ValueError:
        return None
    return usd if 0 <= usd < math.inf else None


def _public(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if is_private_url(url) or not parts.netloc:
        return ""
    return f"https://{without_login(parts.netloc)}{parts.path}"
