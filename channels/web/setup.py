"""First steps: a model's key and the bot's token go to ``.env``, and are never given back."""

import asyncio
import os
import re

from aiohttp import web

from hub.control_api.routes import Route
from hub.control_api.schemas import NOTHING, TEXT, or_null, record
from hub.control_api.shapes import Shape, parse
from tau_core.components import PROVIDERS
from tau_core.config import Config
from tau_core.errors import ConfigError, TauError
from tau_core.language import _

NO_MODEL = "fake"
OFFERED = ("anthropic", "openai", "gemini", "openrouter")

_KEY = re.compile(r"[\w.:/+=~-]{8,1000}", re.ASCII)
_BOT_TOKEN = re.compile(r"[0-9]{1,20}:[\w-]{8,200}", re.ASCII)


class _ModelKey(Shape):
    provider: str
    key: str


class _BotToken(Shape):
    token: str


class Setup:
    """What it saves takes effect with ``POST /reload``."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._home = config.home

    @Route("GET", "/web/setup", "The model, if one is connected", record(model=or_null(TEXT)))
    async def show(self, request: web.Request) -> web.Response:
        return web.json_response({"model": await asyncio.to_thread(self._connected_model)})

    @Route("POST", "/web/setup/model", "Save a model's key", NOTHING, body=_ModelKey)
    async def save_key(self, request: web.Request) -> web.Response:
        given = parse(_ModelKey, await request.read())
        if given.provider not in OFFERED:
            raise TauError(f"provider: choose one of {', '.join(OFFERED)}.")
        if not _KEY.fullmatch(key := given.key.strip()):
            raise TauError(_("That is not a key. Paste the key alone, without spaces or quotes."))
        await asyncio.to_thread(self._connect, given.provider, key)
        return web.json_response({})

    @Route("POST", "/web/setup/telegram", "Save the bot's token", NOTHING, body=_BotToken)
    async def save_token(self, request: web.Request) -> web.Response:
        if not _BOT_TOKEN.fullmatch(token := parse(_BotToken, await request.read()).token.strip()):
            raise TauError(_("That is not a bot token, which looks like 123456:ABC-def."))
        await asyncio.to_thread(self._keep, "TELEGRAM_BOT_TOKEN", token)
        return web.json_response({})

    def _connected_model(self) -> str | None:
        from tau_core.cli.credentials import missing_variables
        from tau_core.models.listing import model_id_of

        role, env = self._config.role(), self._config.env
        if role.provider == NO_MODEL or not PROVIDERS.loads(role.provider):
            return None
        if role.api_key_env:
            lacks_key = role.api_key_env not in env
        else:  # a server of one's own may need none, and Bedrock finds its own in many places
            needs_key = role.provider in OFFERED and not role.base_url
            lacks_key = needs_key and bool(missing_variables(PROVIDERS[role.provider], env))
        return None if lacks_key else model_id_of(role) or role.provider

    def _connect(self, provider: str, key: str) -> None:
        from tau_core.config.editing import set_value

        role = Config.load(self._home).role()
        is_switch = role.provider != provider
        has_own_access = role.base_url or role.api_key_env
        if role.provider != NO_MODEL and has_own_access and (is_switch or not role.api_key_env):
            # The new key would go unused, or to the old provider's server, or replace its key.
            raise ConfigError(
                _(
                    "{provider} has its own address or key in {file}. Change the provider there.",
                    provider=role.provider,
                    file=self._home.config_file,
                )
            )
        self._keep(role.api_key_env or PROVIDERS[provider].required_env[0][0], key)
        if is_switch:
            set_value(self._home, "models.roles.brain.model_id", "")
            saved = set_value(self._home, "models.roles.brain.provider", provider)
            if saved.config.role().provider != provider:
                raise ConfigError(_("The key is saved, but your profile chooses another provider."))

    def _keep(self, variable: str, secret: str) -> None:
        from tau_core.config.editing import set_secret

        if os.environ.get(variable, "").strip() not in ("", secret):
            raise ConfigError(
                _(
                    "{variable} is set in the hub's environment, which beats .env.",
                    variable=variable,
                )
            )
        set_secret(self._home, variable, secret)
