"""On ``PYTHONPATH``, this moves the clock of a process by ``CLOCK_SHIFT_S``."""

import os
import time

_real_time, _shift_s = time.time, float(os.environ["CLOCK_SHIFT_S"])
time.time = lambda: _real_time() + _shift_s
