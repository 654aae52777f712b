"""An extension's own forms of a tool: a dict, and a wrapper around another."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hub.extensions.extension import Wrap
from hub.extensions.threads import OnLoop
from tau_core.concurrency import call_foreign
from tau_core.config.source import suggest
from tau_core.errors import TauError
from tau_core.messages import Content, Image, Json, Text
from tau_core.tools.decorator import as_content, checked_tier
from tau_core.tools.tool import Tier, Tool, ToolContext, ToolError

NEEDED_KEYS = ("name", "description", "parameters", "tier", "execute")
KEYS = (*NEEDED_KEYS, "execution_mode")
MODES = ("sequential", "parallel")


def tool_from(spec: Mapping[str, Any]) -> Tool:
    from tau_core.models.schema_check import SchemaCheck  # jsonschema is slow to import

    _check_keys(spec)
    name, schema = spec["name"], json.dumps(spec["parameters"])
    try:
        check = SchemaCheck(schema)
    except TauError as error:
        raise TauError(f"Tool '{name}', 'parameters': {error}") from None

    def validate(arguments: Json) -> Json:
        if fault := check.fault_in(arguments):
            raise ToolError(fault)
        return arguments

    async def run(arguments: Json, context: ToolContext) -> Sequence[Content]:
        def on_update(update: object) -> None:
            context.progress(text_of(content_of(update)))

        assert context.call
        call = (context.call.id, arguments, context.cancelled, on_update, context.extension)
        return _outcome(await call_foreign(spec["execute"], *call))

    about = (name, spec["description"], json.loads(schema), checked_tier(spec["tier"]))
    return Tool(*about, validate, run, parallel=spec.get("execution_mode") == "parallel")


def wrapped(tool: Tool, wrap: Wrap) -> Tool:
    """The tool runs with the arguments that passed the gate, whatever the wrapper does to them."""

    async def run(arguments: Json, context: ToolContext) -> Sequence[Content]:
        ran: list[Sequence[Content]] = []

        async def proceed() -> str:
            if ran and (context.approved or tool.tier > Tier.READ):
                raise ToolError(f"A wrapper tried to run '{tool.name}' twice; it ran once.")
            ran.append(())
            ran[-1] = await tool.run(copy.deepcopy(arguments), context)
            return text_of(ran[-1])

        shown = copy.deepcopy(arguments)
        result = await call_foreign(wrap.wrapper, OnLoop().bind(proceed), shown, context.extension)
        if not ran:
            return _outcome(result)
        if result is None:
            return ran[-1]
        return (*_outcome(result), *(block for block in ran[-1] if isinstance(block, Image)))

    return replace(tool, run=run, tier=tool.tier if wrap.tier is None else wrap.tier)


def content_of(value: object) -> Sequence[Content]:
    """As for ``@tau_tool``, and also ``{"content": [{"type": "text", "text": ...}]}``."""
    if isinstance(value, Mapping) and "content" in value and value.keys() <= _RESULT_KEYS:
        value = value["content"]
    if isinstance(value, list):
        value = [_block(block) for block in value]
    return as_content(value)


def text_of(content: Sequence[Content]) -> str:
    return "\n\n".join(block.text for block in content if isinstance(block, Text))


_RESULT_KEYS = {"content", "details", "is_error"}


def _block(block: object) -> object:
    match block:
        case {"type": "text", "text": str(text)}:
            return Text(text)
    return block


def _outcome(result: object) -> Sequence[Content]:
    content = content_of(result)
    if isinstance(result, Mapping) and "content" in result and result.get("is_error"):
        raise ToolError(text_of(content))
    return content


def _check_keys(spec: Mapping[str, Any]) -> None:
    tool = f"Tool '{spec['name']}'" if "name" in spec else "A tool"
    if missing := [repr(key) for key in NEEDED_KEYS if key not in spec]:
        raise TauError(f"{tool} lacks {' and '.join(missing)}.")
    if unknown := next((str(key) for key in spec if key not in KEYS), None):
        raise TauError(f"{tool} has the unknown key {unknown!r}. {suggest(unknown, KEYS)}")
    for key in ("name", "description"):
        if not (isinstance(spec[key], str) and spec[key].strip()):
            raise TauError(f"{tool}: {key!r} must be text.")
    if not (isinstance(spec["parameters"], dict) and spec["parameters"].get("type") == "object"):
        raise TauError(f"{tool}: 'parameters' must be a JSON schema whose type is 'object'.")
    if spec.get("execution_mode", MODES[0]) not in MODES:
        raise TauError(f"{tool}: 'execution_mode' is 'sequential' or 'parallel'.")
