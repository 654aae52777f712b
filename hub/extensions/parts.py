"""The parts of the hub that extensions can act on."""

from dataclasses import dataclass

from hub.approvals.approver import Approvals
from hub.conversations.intake import Conversations
from hub.delivery.messenger import Messenger
from hub.delivery.trail import Trail
from hub.events.bus import EventBus
from hub.slash import CommandTable
from tau_core.agent.loop import Agent
from tau_core.config import Config


@dataclass(frozen=True)
class ExtensionParts:
    config: Config
    agent: Agent
    events: EventBus
    trail: Trail
    messenger: Messenger
    approvals: Approvals
    conversations: Conversations
    commands: CommandTable
