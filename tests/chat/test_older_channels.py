from types import SimpleNamespace

from hub.channel import Address
from hub.delivery.outbox import Outbox


def test_a_channel_that_does_not_say_whether_it_speaks_does_not():
    outbox, channel = Outbox(None, None), SimpleNamespace(name="old", owner_address=None)
    outbox.attach(channel)
    channel.owner_address = Address("old", "1")
    assert (outbox.channels["old"].speaks, outbox.owner_addresses()) == (
        False,
        [Address("old", "1")],
    )
