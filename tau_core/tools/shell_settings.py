"""``[component.shell]``."""

from pydantic import Field

from tau_core.config import Config
from tau_core.config.schema import Name, Table


class ShellSettings(Table):
    sandbox: bool = True
    memory_mb: int = Field(default=4096, ge=32, le=2**30)
    processes: int = Field(default=256, ge=8, le=2**20)
    disk_mb: int = Field(default=4096, ge=1, le=2**30)
    pass_env: list[Name] = Field(default_factory=list)


def shell_settings(config: Config) -> ShellSettings:
    return config.parse_component("shell", ShellSettings)
