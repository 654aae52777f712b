"""Time ``recall`` on a long history, and what memory and skills add to a turn.

Run it from the project's root: python -m benchmarks.recall [--messages N] [--backend NAME]
"""

import argparse
import asyncio
import itertools
import random
import statistics
import tempfile
import time
from pathlib import Path

from tau_core import Config, build_agent
from tau_core.memory.section import MemorySection
from tau_core.messages import AssistantMessage, Text, UserMessage
from tau_core.sessions.entries import ENTRY_CODEC, Entry, new_id
from tau_core.sessions.tree import Session
from tau_core.skills.library import Library
from tau_core.tools.memory import recall
from tau_core.tools.tool import ToolContext
from tau_core.turn import Caller, Turn

SESSION_MESSAGES = 200
VOCABULARY = 30_000
COMMONEST = "the you and what about time people today morning weather thing house work meeting"
NEEDLE = "The boiler is a Vaillant, and its service is due in March."
QUERIES = {
    "a question": "what did I tell you about the boiler?",
    "the commonest word": "the",
    "only filler words": "what about you and the",
    "nine common words": "time people today morning weather thing house work meeting",
    "a pasted paragraph": None,
    "rare and common": "boiler time people today",
    "no match": "zeppelin",
}


def sentences(words_each):
    """Made-up words with Zipf's frequencies, the first ranks going to real ones."""
    chance = random.Random(4)
    made_up = ("".join(chance.choices("aeioubdklmnprst", k=7)) for _ in range(VOCABULARY))
    words = [*COMMONEST.split(), *made_up]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    while True:
        yield " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(*words_each)))


async def write_history(store, messages):
    texts, began = itertools.chain([NEEDLE], sentences((5, 55))), time.time() - 60 * messages
    for first in range(0, messages, SESSION_MESSAGES):
        records, parent = [], None
        for number in range(first, min(first + SESSION_MESSAGES, messages)):
            body = (AssistantMessage if number % 2 else UserMessage)((Text(next(texts)),))
            entry = Entry(new_id(), parent, began + 60 * number, str(number // 2), body)
            records.append(ENTRY_CODEC.encode(entry))
            parent = entry.id
        await store.append(f"main@{first}", records)


def write_files(home, facts, skills):
    texts = sentences((8, 16))
    (home / "memory").mkdir()
    lines = (f"- {next(texts)} (2027-01-02, telegram)\n" for _ in range(facts))
    (home / "memory/MEMORY.md").write_text("".join(lines))
    for number in range(skills):
        folder = home / f"skills/skill-{number}"
        folder.mkdir(parents=True)
        head = f"---\nname: {folder.name}\ndescription: {next(texts)}\n---\n"
        (folder / "SKILL.md").write_text(head + "Do this, then that.\n" * 200)


async def report(label, work, runs=1):
    taken = []
    for _ in range(runs):
        began = time.perf_counter()
        await work()
        taken.append(1000 * (time.perf_counter() - began))
    worst = f"  (worst of {runs}: {max(taken):.3f})" * (runs > 1)
    print(f"{label:42}{statistics.median(taken):12.3f} ms{worst}")


async def measure(home, options):
    (home / "tau.toml").write_text(f'[sessions]\nbackend = "{options.backend}"\n')
    write_files(home, options.facts, options.skills)
    config = Config.load(home)
    agent = build_agent(config, tools=[], context_sources=[])
    await write_history(agent.store.backend, options.messages)
    context = ToolContext(config, Turn(await Session.open(agent.store, "main")), "key")

    def ask(query):
        return lambda: recall.run({"query": query}, context)

    await report(f"index {options.messages:,} messages", agent.store.catch_up)
    await report(f"index {options.facts:,} facts", ask("zeppelin"))
    for label, query in QUERIES.items():
        await report(f"recall: {label}", ask(query or next(sentences((60, 60)))), runs=20)
    assert NEEDLE in (await ask(QUERIES["a question"])())[0].text
    section = MemorySection(config.home)
    await report("memory in the prompt, after an edit", lambda: section(Caller()))
    await report("memory in the prompt, unchanged", lambda: section(Caller()), runs=1000)
    label = f"load {options.skills:,} skills"
    await report(label, lambda: asyncio.to_thread(Library, config.home), runs=3)
    await agent.close()
    restarted = build_agent(config, tools=[], context_sources=[])
    await report("check the index after a restart", restarted.store.catch_up)
    await restarted.close()
    for index in config.home.data.glob("recall.db"):
        print(f"{index.name:42}{index.stat().st_size / 2**20:12.1f} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--facts", type=int, default=5_000)
    parser.add_argument("--skills", type=int, default=500)
    parser.add_argument("--backend", default="sqlite")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), parser.parse_args()))
