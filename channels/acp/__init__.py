"""ACP: an editor drives the agent. ``tau acp`` speaks it, as a client of the hub's service."""

from hub.traits import Traits

TRAITS = Traits(answers_approvals=True)
NAME = "acp"
EDITOR = "editor"  # the program that every ACP turn comes from
CONVERSATIONS = f"guest:{NAME}:{EDITOR}:"  # followed by a session's id
