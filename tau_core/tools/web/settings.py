"""``[component.web_tools]``."""

from typing import Annotated, Literal

from pydantic import Field

from tau_core.config import Config
from tau_core.config.schema import Folded, Table, Url


class WebSettings(Table):
    search: Annotated[Literal["duckduckgo", "searxng", "brave"], Folded] = "duckduckgo"
    search_url: Url | None = None
    timeout_s: Annotated[float, Field(gt=0, le=600)] = 30
    trust_proxy: bool = False  # the proxy looks names up, and keeps private addresses out itself
    dns_url: Url = "https://1.1.1.1/dns-query"  # asked only when the system gives a placeholder


def web_settings(config: Config) -> WebSettings:
    return config.parse_component("web_tools", WebSettings)
