import pytest

from hub.events import Event

HEAD = {"conversation": "main", "turn": "t", "channel": "terminal", "window": "w"}


@pytest.mark.parametrize(
    "sent",
    [
        {"type": "text", "text": "Hi"},
        {"type": "text", "text": "Hi", "tone": "warm"},
        {"type": "weather", "sky": ["blue"]},
    ],
)
def test_a_client_passes_on_all_that_a_newer_hub_sends(sent):
    event = Event.from_json(HEAD | sent)
    assert event.to_json() == HEAD | sent
    assert {"type": event.type} | event.data == sent
