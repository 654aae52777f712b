import asyncio
import re

import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai.types import GenerationConfig
from ollama._types import ChatRequest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tau_core import Config
from tau_core.config.schema import RoleConfig
from tau_core.errors import TauError
from tau_core.messages import AssistantMessage, Text
from tau_core.models.anthropic import AnthropicModel
from tau_core.models.base import ConstraintViolation, ModelRequest, RequestRejected
from tau_core.models.constrained import complete
from tau_core.models.gemini import GeminiModel
from tau_core.models.ollama import OllamaModel
from tau_core.models.openai_chat import ChatModel
from tau_core.models.openai_responses import ResponsesModel
from tau_core.models.roles import ALIKE_AT_ONCE, ASIDES_AT_ONCE, RoleModels
from tests.models.wire import SCHEMA, assert_fits, models_for, user
from tests.support.llama import LlamaServer
from tests.support.model_server import Refusal
from tests.support.waiting import until

CHOICES = {"choices": ["spam", "ham", "1"]}
CITY = {"json_schema": SCHEMA}
DIGITS = {"grammar": "root ::= [0-9]+", "verify": str.isdigit}
CLOSED = SCHEMA | {"additionalProperties": False}


@pytest.mark.parametrize(
    ("form", "output", "value"),
    [
        (CHOICES, '{"choice": "ham"}', "ham"),
        (CHOICES, " spam\n", "spam"),
        (CHOICES, "1", "1"),
        (CITY, '{"city": "Oslo"}', {"city": "Oslo"}),
        (CITY, '```json\n{"city": "Oslo"}\n```\n', {"city": "Oslo"}),
        ({"json_schema": {}}, "null", None),
        ({"json_schema": {"$ref": "#/$defs/n", "$defs": {"n": {"type": "integer"}}}}, "7", 7),
        (DIGITS, "42", "42"),
    ],
)
async def test_the_value_comes_back(models, model, form, output, value):
    model.script = [output]
    assert await complete(models, "Well?", system="Be fair.", max_tokens=9, **form) == value
    [request] = model.requests
    assert request.system.startswith("Be fair.\n\nAnswer only")
    assert (len(request.messages), request.tools) == (2, [])
    assert request.body["max_completion_tokens"] == 9


@pytest.mark.parametrize(
    ("form", "output", "fault"),
    [
        (CHOICES, "not spam", "not one of the choices"),
        (CHOICES, '{"choice": ["ham"]}', "not one of the choices"),
        (CHOICES, "", "not one of the choices"),
        (CHOICES | {"verify": lambda choice: choice == "ham"}, "spam", "did not pass verify"),
        (CITY, '{"city": 3}', r"at \$.city, 3 is not of type"),
        (CITY, '{"city": NaN}', "not JSON"),
        (CITY, "[" * 5000, "not JSON"),
        (DIGITS, "4 2", "did not pass verify"),
        (DIGITS | {"verify": int}, "four", "verify raise ValueError"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_anything_else_is_a_violation(models, model, form, output, fault):
    model.script = [output]
    with pytest.raises(ConstraintViolation, match=fault) as caught:
        await complete(models, "Well?", **form)
    assert caught.value.output == output


@pytest.mark.parametrize("stop_reason", ["length", "cap", "refusal"])
async def test_an_early_end_is_a_violation_even_if_it_fits(home, stop_reason):
    class Stopped:
        async def complete(self, request, on_delta):
            return AssistantMessage((Text("4"), Text("2")), stop_reason)

    with pytest.raises(ConstraintViolation, match=r"cut off|refused") as caught:
        await complete(RoleModels(Config.load(), Stopped()), "Well?", **DIGITS)
    assert caught.value.output == "42"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({}, "given none"),
        (CHOICES | CITY, "given choices and json_schema"),
        ({"grammar": "root ::= [0-9]"}, "grammar needs verify"),
        (DIGITS | {"verify": True}, "verify must"),
        ({"choices": "abc"}, "choices must"),
        ({"choices": []}, "choices must"),
        ({"choices": [1]}, "choices must"),
        ({"json_schema": "{}"}, "json_schema must"),
        ({"json_schema": {"type": "text"}}, "json_schema is not valid"),
        ({"json_schema": {"enum": {1}}}, "json_schema is not valid"),
        ({"json_schema": {"$ref": "#/$defs/missing"}}, "not in it"),
        (CHOICES | {"max_tokens": 0}, "max_tokens must"),
        (CHOICES | {"role": "fsat"}, "Unknown role 'fsat'"),
    ],
)
async def test_wrong_arguments_are_named_before_any_call(models, model, arguments, named):
    with pytest.raises(TauError, match=named):
        await complete(models, "Well?", **arguments)
    assert not model.requests


async def test_a_reference_is_never_fetched(models, server):
    with pytest.raises(TauError, match="Nothing is fetched"):
        await complete(models, "Well?", json_schema={"items": {"$ref": f"{server.url}/a.json"}})
    assert not server.requests


@pytest.mark.parametrize(
    "refusal", [Refusal(400), Refusal(422), Refusal(500, "invalid JSON schema in format")]
)
@pytest.mark.parametrize(("form", "field"), [(CHOICES, "response_format"), (DIGITS, "grammar")])
async def test_a_server_that_rejects_the_form_is_asked_without(models, model, refusal, form, field):
    model.script = [refusal, "1", refusal, refusal]
    assert await complete(models, "Well?", **form) == "1"
    assert [field in request.body for request in model.requests] == [True, False]
    with pytest.raises(RequestRejected):
        await complete(models, "Well?", **form)


async def test_a_fan_out_leaves_room_for_a_turn_and_for_other_questions(models, model):
    def fan_out(count, system):
        return [complete(models, "Well?", system=system(n), **CHOICES) for n in range(count)]

    model.respond = "ham"
    model.gate.clear()
    alike = asyncio.gather(*fan_out(200, lambda _: ""))
    await until(lambda: model.in_flight == ALIKE_AT_ONCE)
    others = asyncio.gather(*fan_out(20, str))
    await until(lambda: model.in_flight == ASIDES_AT_ONCE)
    request = ModelRequest("", [user("hi")])
    turn = asyncio.create_task(models.complete("brain", request, lambda *_: None))
    await until(lambda: model.in_flight == ASIDES_AT_ONCE + 1)
    assert model.requests[-1].mentions("hi")
    model.gate.set()
    assert [*await alike, *await others, (await turn).text] == ["ham"] * 221


def body_of(wire, schema=SCHEMA):
    request = ModelRequest("", [user("hi")], thinking="low", json_schema=schema)
    return wire(RoleConfig(), {}).body(request)


def test_each_wire_sends_the_schema_in_its_sdks_field():
    strict = {"name": "answer", "schema": CLOSED, "strict": True}
    assert_fits(body := body_of(ChatModel), CompletionCreateParamsStreaming)
    assert body["response_format"]["json_schema"] == strict
    assert_fits(body := body_of(ResponsesModel), ResponseCreateParamsStreaming)
    assert body["text"]["format"] == strict | {"type": "json_schema"}
    assert_fits(body := body_of(AnthropicModel), MessageCreateParamsStreaming)
    form = {"type": "json_schema", "schema": CLOSED}
    assert body["output_config"] == {"effort": "low", "format": form}
    gemini = GenerationConfig(**body_of(GeminiModel)["generationConfig"])
    assert (gemini.response_mime_type, gemini.response_json_schema) == ("application/json", SCHEMA)
    assert ChatRequest(**body_of(OllamaModel)).format == SCHEMA


def test_a_schema_is_cut_down_to_what_the_provider_enforces():
    def listing(number, **more):
        item = {"type": "object", "properties": {"minimum": number}, **more}
        return {"type": "object", "properties": {"all": {"items": item}}, **more}

    schema = listing({"type": "integer", "minimum": 3})
    sent = body_of(AnthropicModel, schema)["output_config"]["format"]["schema"]
    assert sent == listing({"type": "integer"}, additionalProperties=False)
    sent = body_of(ChatModel, schema)["response_format"]["json_schema"]
    assert (sent["schema"], sent["strict"]) == (schema, False)


@pytest.mark.timeout(300)
async def test_a_real_model_is_held_to_each_form(home, tmp_path):
    """Left to itself, this model would give none of these answers."""
    async with LlamaServer(tmp_path) as llama, models_for(home, brain=llama.role) as models:
        odd = ["zq-7", 'say "ığ"']
        assert await complete(models, "Write a poem.", choices=odd) in odd
        code = {"grammar": 'root ::= "#" [A-F]{3} "-" [0-9]{2}'}
        fits = re.compile(r"#[A-F]{3}-\d\d").fullmatch
        assert fits(await complete(models, "Write a poem.", verify=fits, **code))
        schema = {"type": "object", "properties": {"n": {"enum": [17, 19]}}, "required": ["n"]}
        assert (await complete(models, "Write a poem.", json_schema=schema))["n"] in (17, 19)
        with pytest.raises(ConstraintViolation, match="cut off"):
            await complete(models, "Write a poem.", verify=fits, max_tokens=2, **code)
        with pytest.raises(ConstraintViolation):
            await complete(models, "Say hi.", verify=fits, grammar="root ::= (", max_tokens=4)
