"""The variables of ``.env`` that a skill may be granted: any but tau's own."""

import re
from importlib import resources

from tau_core.config import Config
from tau_core.config.env import read_env_file
from tau_core.errors import TauError
from tau_core.home import read_text
from tau_core.language import _
from tau_core.secrets import SHORTEST_SECRET, is_secret_name, protect, scrub
from tau_core.skills.needs import Needs


def read_variables(config: Config, needs: Needs) -> dict[str, str]:
    """Those that are set. It blocks, and raises ``TauError`` for one that cannot be granted."""
    stored = read_env_file(config.home.env_file)
    own = _own_names(config)
    own_values = {v for env in (stored, config.env) for n, v in env.items() if _is_key(own, n)}
    own_values.add(read_text(config.home.data / "control.token").strip())
    found = {}
    for name in (*needs.secrets, *needs.settings):
        value = stored.get(name, "")
        if own.fullmatch(name) or (value and value in own_values):
            raise TauError(
                _("{name} is tau's own. A skill needs a key and a name of its own.", name=name)
            )
        if value and name in needs.secrets:
            if len(value) < SHORTEST_SECRET or not (value.isascii() and value.isprintable()):
                raise TauError(
                    _(
                        "{name} must be {count} or more ASCII characters on one line.",
                        name=name,
                        count=SHORTEST_SECRET,
                    )
                )
            protect(value)
        elif (name in needs.settings and is_secret_name(name)) or scrub(value) != value:
            raise TauError(_("{name} holds a secret. List it under `secrets`.", name=name))
        if value:
            found[name] = value
    return found


def _own_names(config: Config) -> re.Pattern[str]:
    example = (resources.files("tau_core") / "templates" / "env.example").read_text("utf-8")
    names = [*re.findall(r"^(\w+)=", example, re.MULTILINE), r"TAU_\w+", r"NATS_\w+"]
    for role in config.models.roles.values():
        if role.api_key_env:
            names.append(re.escape(role.api_key_env))
        provider = role.model_id.partition(":")[0] if role.provider == "pydantic-ai" else ""
        usual = re.sub(r"\W", "_", provider.replace("cohere", "co") or role.provider)
        names.append(f"{usual}_API_KEY")
    return re.compile("|".join(names), re.IGNORECASE)


def _is_key(own: re.Pattern[str], name: str) -> bool:
    """Not a region, say, which a skill's setting may well equal."""
    return bool(own.fullmatch(name)) and not name.endswith(("_REGION", "_PROFILE"))
