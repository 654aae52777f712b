import pytest

from tau_core.messages import AssistantMessage, Text
from tau_core.models.base import ModelRequest, RequestRejected
from tau_core.models.concessions import LEFT_OUT
from tests.models.wire import QUESTION, models_for, user
from tests.support.llama import LlamaServer
from tests.support.model_server import Refusal

ANSWERED = [QUESTION, AssistantMessage((Text("Rain."),))]


async def ask(models, *history):
    return await models.complete("brain", ModelRequest("", history), lambda *_: None)


def images_sent(model):
    return [str(request.body).count("data:image") for request in model.requests]


@pytest.mark.parametrize(
    "refusal",
    [
        Refusal(400, "Too many images provided. This model supports up to 3 images"),
        Refusal(413, "Request exceeds the maximum size"),
        Refusal(413, "Request Entity Too Large"),
    ],
)
async def test_earlier_images_make_room_for_a_new_one(models, model, refusal):
    model.script = [refusal, "Sun."]
    assert (await ask(models, *ANSWERED, *ANSWERED, QUESTION)).text == "Sun."
    assert images_sent(model) == [3, 1]
    assert model.requests[1].mentions(LEFT_OUT.text)


@pytest.mark.parametrize(("said", "sent"), [("Invalid image", [2, 1]), ("Unexpected role", [2])])
async def test_a_rejection_that_this_does_not_mend_is_reported(models, model, said, sent):
    model.respond = Refusal(400, said)
    with pytest.raises(RequestRejected, match=said):
        await ask(models, *ANSWERED, QUESTION)
    assert images_sent(model) == sent


@pytest.mark.timeout(300)
async def test_a_real_model_that_cannot_see(home, tmp_path):
    async with LlamaServer(tmp_path) as llama, models_for(home, brain=llama.role) as models:
        with pytest.raises(RequestRejected, match="image input is not supported"):
            await ask(models, QUESTION)
        assert (
            "Paris" in (await ask(models, *ANSWERED, user("What is the capital of France?"))).text
        )
