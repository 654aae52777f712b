import pytest

from tau_core import Config
from tau_core.messages import AssistantMessage, Text
from tau_core.models.base import ModelError, ModelRequest
from tau_core.models.roles import RoleModels
from tests.models.wire import user


def returning(reply, delta=("text", "hi")):
    async def complete(self, request, on_delta):
        on_delta(*delta)
        return reply

    return complete


@pytest.mark.parametrize(
    ("complete", "fault"),
    [
        (returning("hi"), "returned str, not an AssistantMessage"),
        (returning(None), "returned NoneType"),
        (returning(AssistantMessage("hi")), "returned content"),
        (returning(AssistantMessage((Text(None),))), "returned content"),
        (returning(AssistantMessage((), usage={"input": 1})), "returned usage"),
        (returning(AssistantMessage((), "stop")), "returned the stop_reason 'stop'"),
        (returning(AssistantMessage(()), ("text", None)), "must call on_delta"),
        (lambda *_: AssistantMessage(()), "must define complete with `async def`"),
    ],
)
async def test_a_plug_ins_mistake_is_named(home, complete, fault):
    models = RoleModels(Config.load(), type("Plugin", (), {"complete": complete})())
    with pytest.raises(ModelError, match=f"Model provider 'fake' {fault}"):
        await models.complete("brain", ModelRequest("", [user("hi")]), lambda *_: None)
