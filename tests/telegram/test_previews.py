import itertools

from channels.telegram.chats import LIMITS
from hub.chat.pacing import Pacer
from tests.support.model_server import Call
from tests.support.telegram import GROUP, OWNER
from tests.support.telegram_rules import check_action_rate
from tests.support.waiting import until

PREVIEW_CALLS = ("sendChatAction", "sendMessageDraft", "editMessageText")
ENDLESS = "**bold** " + "word " * 5000


def stream_slowly(model, answer):
    model.script = [answer]
    model.chunk_chars, model.chunk_delay_s = 10, 0.05


async def test_a_quick_turn_costs_one_call(hub, telegram):
    await hub.start()
    await hub.ask("warm up")
    telegram.say("quick")
    await telegram.sees("echo: quick")
    await until(lambda: OWNER in telegram.menus)
    assert [call.method for call in telegram.calls if "chat_id" in call.params] == ["sendMessage"]


async def test_a_private_chat_gets_paced_drafts_and_nothing_after_the_answer(hub, telegram, model):
    stream_slowly(model, ENDLESS)
    await hub.start()
    telegram.say("go")
    await until(lambda: len(telegram.called("sendMessageDraft")) == 3)
    model.chunk_delay_s = 0
    await telegram.sees("bold")
    await until(lambda: "".join(telegram.texts()).count("word") == 5000)
    await hub.stop()
    drafts = telegram.called("sendMessageDraft")
    assert drafts[0].params["entities"] == [{"type": "bold", "offset": 0, "length": 4}]
    assert not any("can_stop" in draft.params for draft in drafts)  # it hides the send button
    assert len({draft.params["draft_id"] for draft in drafts}) == 1
    assert all(b.at - a.at > 0.5 for a, b in itertools.pairwise(drafts))
    assert telegram.called("sendChatAction")
    assert telegram.called(*PREVIEW_CALLS)[-1].at < telegram.called("sendMessage")[0].at


async def test_each_subtask_has_a_line_in_the_preview(hub, telegram, model):
    tasks = [{"task": f'use look {{"label": "{label}", "seconds": 600}}'} for label in "ab"]
    model.script = [Call("delegate", {"tasks": tasks})]
    await hub.start()
    await hub.service("delegation", "running")
    telegram.say("go")
    await until(lambda: telegram.drafts.get(OWNER, {}).get("text", "").count("using look") == 2)
    heading, first, second = telegram.drafts[OWNER]["text"].splitlines()
    assert (heading, first[0], second[0]) == ("delegate:", "1", "2")


async def test_a_preview_is_not_looked_for_under_a_groups_new_id(hub, telegram, model):
    stream_slowly(model, "word " * 400 + "end")
    await hub.start()
    telegram.say("@Tau_Test_bot go", chat=GROUP)
    await telegram.sees("word", GROUP)
    telegram.migrated[GROUP] = -100900
    telegram.say(chat=GROUP, migrate_to_chat_id=-100900)
    await until(lambda: not telegram.pending)
    model.chunk_delay_s = 0
    await telegram.sees("end", -100900)
    await until(lambda: telegram.called("deleteMessage"))
    calls = telegram.called("deleteMessage", "editMessageText")
    assert {call.params["chat_id"] for call in calls} == {GROUP}


def test_previews_keep_within_each_flood_limit():
    def previews_in_a_minute(chats):
        now, count = 0, 0
        pacer = Pacer(LIMITS, str.isdigit, lambda: now)
        for tick in range(600):
            now = tick / 10
            for chat in filter(pacer.allows, chats):
                pacer.count_message(chat)
                count += 1
        return count

    assert 50 <= previews_in_a_minute(["1"]) <= 60
    assert 15 <= previews_in_a_minute(["-1"]) < 20
    assert 15 * 60 <= previews_in_a_minute([str(chat) for chat in range(100)]) < 30 * 60


def test_the_topics_of_a_chat_share_its_limit_on_drafts_and_typing():
    now, calls = 0, []
    pacer = Pacer(LIMITS, str.isdigit, lambda: now)
    for tick in range(900):
        now = tick / 10
        for count in (pacer.count_action, pacer.count_draft) * 3:
            if pacer.allows("1"):
                count("1")
                check_action_rate(calls, now)
    assert len(calls) >= 30
