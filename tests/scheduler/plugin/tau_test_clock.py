"""The scheduler on a clock that stands at the time in the home's ``clock`` file.

If the home's ``kill-at`` file names a step of firing, the hub is killed just before it, once.
"""

import os
import signal

from hub.services.scheduler import firing
from hub.services.scheduler.service import SchedulerService

firing.CLOCK_CHECK_S = 0.02


class Clocked(SchedulerService):
    def __init__(self, config):
        super().__init__(config, lambda: float((config.home / "clock").read_text()))

    async def start(self, hub):
        order = hub.config.home / "kill-at"

        def deadly(step):
            async def guarded(*arguments):
                if order.exists() and order.read_text() == step.__name__:
                    order.unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
                return await step(*arguments)

            return guarded

        hub.reach, hub.submit, hub.state.set = map(deadly, (hub.reach, hub.submit, hub.state.set))
        hub.grants.replace = deadly(hub.grants.replace)
        await super().start(hub)
