import json

from tests.support.model_server import Call, text_of


def use(tool, **arguments):
    """Text that makes the echoing model call ``tool``."""
    return f"use {tool} {json.dumps(arguments)}"


def delegate(model, *tasks):
    """Have the model delegate ``tasks``, and then answer with the whole result."""
    otherwise = model.respond
    orders = [task if isinstance(task, dict) else {"task": task} for task in tasks]

    def respond(request):
        if is_subtask(request):
            return otherwise(request)
        last = request.messages[-1]
        return text_of(last) if last["role"] == "tool" else otherwise(request)

    model.script, model.respond = [Call("delegate", {"tasks": orders})], respond


def is_subtask(request):
    return "## Subtask" in request.system


def asked_about(model, text):
    return [request for request in model.requests if is_subtask(request) and request.mentions(text)]


async def last_words(hub, message):
    return (await hub.finished(message))["replies"][-1]["text"]


async def answer(hub, approval, approve=True):
    await hub.post(f"/approvals/{approval['id']}", approve=approve)
