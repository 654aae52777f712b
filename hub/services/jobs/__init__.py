"""Commands that outlast their turn, and report into its conversation when they end."""

from typing import Literal

NAME = "jobs"

State = Literal["running", "done", "failed", "stopped", "interrupted"]
