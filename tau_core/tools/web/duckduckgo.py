"""One request to DuckDuckGo, made as ``ddgs`` makes it. For a worker, since its imports are heavy.

DuckDuckGo turns away Python's own TLS handshake. The engine is used directly: ``DDGS`` would hand
the query to other engines, and report a block as no results.
"""

import math

from tau_core.errors import TauError

NO_REGION = "wt-wt"
MAX_PAGE_BYTES = 5_000_000


def ask(
    query: str, url: str, proxy: str | None, bundle: str | None, timeout_s: float
) -> tuple[int, str]:
    """The answer's status and text."""
    from ddgs.engines.duckduckgo import Duckduckgo
    from ddgs.exceptions import DDGSException, TimeoutException

    engine = Duckduckgo(proxy, math.ceil(timeout_s), verify=bundle or True)
    fields = engine.build_payload(query, NO_REGION, "moderate", None)
    try:
        response = engine.http_client.request(
            engine.search_method,
            url,
            **{"params" if engine.search_method == "GET" else "data": fields},
            follow_redirects=False,  # a "!bang" would take the query anywhere
        )
    except TimeoutException:
        raise TauError("DuckDuckGo did not answer in time.") from None
    except DDGSException as error:  # its text may quote the proxy's URL
        if "certificate" in str(error).replace(url, "").rpartition("):")[2].lower():
            raise TauError("DuckDuckGo could not be read: its certificate is not valid.") from None
        way = " through the proxy" if proxy else ""
        raise TauError(f"DuckDuckGo could not be reached{way}.") from None
    if len(response.content) > MAX_PAGE_BYTES:
        raise TauError("DuckDuckGo sent something far larger than a list of results.")
    return response.status_code, response.text
