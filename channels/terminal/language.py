"""A terminal speaks its hub's language, and so need not read the settings itself."""

import contextlib

from hub.client.api import HubClient, HubDown
from tau_core.home import Home
from tau_core.language import use_language


def adopt_language(home: Home) -> None:
    with contextlib.suppress(HubDown):
        use_language(HubClient(home).get("/status")["language"])
