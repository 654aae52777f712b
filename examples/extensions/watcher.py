"""Start a turn when a file is put into workspace/dropbox/."""

import asyncio

CHECK_EVERY_S = 1


def register(api):
    folder = api.config.home.workspace / "dropbox"
    folder.mkdir(parents=True, exist_ok=True)

    def names():
        return {path.name for path in folder.glob("[!.]*")}

    known = names()

    async def watch():
        nonlocal known
        while True:
            await asyncio.sleep(CHECK_EVERY_S)
            present = await asyncio.to_thread(names)
            if new := sorted(present - known):
                api.send_user_message(f"New in dropbox/: {new}. Tell me briefly what they hold.")
            known = present

    api.spawn(watch)
