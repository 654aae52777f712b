"""Commit the workspace after each turn. After a move with /tree, /rewind brings the files along."""

import os
import subprocess
import threading

one_at_a_time = threading.Lock()


def git(ctx, *arguments):
    # The repository lies outside the workspace, where the model cannot give it a hook to run.
    env = {
        "PATH": os.environ["PATH"],
        "GIT_DIR": str(ctx.config.home.data / "checkpoints.git"),
        "GIT_WORK_TREE": str(ctx.cwd),
    }
    command = ["git", "-c", "user.name=tau", "-c", "user.email=tau@localhost", *arguments]
    done = subprocess.run(command, cwd=ctx.cwd, env=env, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def commit(ctx):
    ctx.cwd.mkdir(exist_ok=True)
    git(ctx, "init")
    git(ctx, "add", "--all")
    git(ctx, "commit", "--allow-empty", "--message", "Checkpoint")
    return git(ctx, "rev-parse", "--short", "HEAD")


def save(event, ctx):
    with one_at_a_time:
        ctx.state["commit"] = commit(ctx)


def save_first(event, ctx):
    if "commit" not in ctx.state:
        save(event, ctx)


def rewind(args, ctx):
    """Put the workspace back as it was at this point of the conversation"""
    if "commit" not in ctx.state:
        return "There is no checkpoint here."
    with one_at_a_time:
        latest = commit(ctx)
        git(ctx, "read-tree", "-u", "--reset", ctx.state["commit"])
    return f"The workspace is back. What it held just now is in checkpoint {latest}."


def register(api):
    api.on("session_start", save_first)
    api.on("user_turn_end", save)
    api.register_command("rewind", rewind)
