import pytest

from tau_core.config.schema import RoleConfig
from tau_core.models.anthropic import AnthropicModel
from tau_core.models.base import ModelRequest
from tau_core.models.gemini import GeminiModel
from tau_core.models.ollama import OllamaModel
from tau_core.models.openai_chat import ChatModel
from tau_core.models.openai_responses import ResponsesModel
from tests.models.wire import user


@pytest.mark.parametrize(
    "wire", [AnthropicModel, GeminiModel, OllamaModel, ChatModel, ResponsesModel]
)
def test_a_lowered_limit_is_sent_as_the_roles_own_would_be(wire):
    def body(of_role, of_request):
        request = ModelRequest("", [user("hi")], thinking="high", max_output_tokens=of_request)
        return wire(RoleConfig(max_output_tokens=of_role), {}).body(request)

    assert body(9000, 1234) == body(1234, None) != body(9000, None)


def test_openai_is_never_sent_a_limit_below_its_least():
    request = ModelRequest("", [user("hi")], max_output_tokens=1)
    assert ResponsesModel(RoleConfig(), {}).body(request)["max_output_tokens"] == 16
