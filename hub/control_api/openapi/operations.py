"""What the route table does not know about the built-in routes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hub.control_api.openapi import schemas
from hub.control_api.openapi.schemas import (
    COUNT,
    FLAG,
    NOTHING,
    NUMBER,
    OBJECT,
    TEXT,
    list_of,
    map_of,
    or_null,
    record,
)
from tau_core.messages import Json

JSON, BYTES, EVENTS = "application/json", "application/octet-stream", "text/event-stream"

# A model is given as "module:Class", and looked up only while its route is served.
Shape = Json | str


@dataclass(frozen=True)
class Operation:
    summary: str
    answer: Json | None = None  # as JSON
    status: int = 200
    gives: str = ""  # the media type of an answer that is not JSON
    body: Shape | None = None  # as JSON
    takes: str = ""  # the media type of a body that is not JSON
    query: Shape = field(default_factory=record)
    refusals: Mapping[int, str] = field(default_factory=dict)  # besides the usual ones
    has_own_refusals: bool = False  # in the statuses and shapes of its protocol


_OWN, _HISTORY = "hub.control_api.endpoints", "hub.control_api.history"
_ARCHIVE = "hub.control_api.archive"
_LANGUAGE = record({"language": TEXT})

OPERATIONS = {
    "GET /health": Operation("Whether the hub is up", record(ok=FLAG, pid=COUNT, uptime_s=NUMBER)),
    "GET /status": Operation("The state of the hub and its services", schemas.STATUS),
    "GET /openapi.json": Operation("This description", OBJECT),
    "POST /reload": Operation("Start anew with the current settings", record(reloading=FLAG), 202),
    "GET /events": Operation(
        "Follow the live events", gives=EVENTS, query=record({"conversation": TEXT, "window": TEXT})
    ),
    "GET /commands": Operation(
        "The slash commands",
        list_of(record(name=TEXT, description=TEXT)),
        query=record({"window": TEXT}),
    ),
    "GET /spending": Operation("What the models have cost", schemas.SPENDING),
    "POST /spending": Operation(
        "Add what `tau eval` has spent to today's count",
        schemas.SPENDING,
        body="hub.control_api.spending:_Spent",
    ),
    "POST /notify": Operation(
        "Write to the owner's phone",
        record(queued=FLAG),
        202,
        body=f"{_OWN}:_Notice",
        refusals={409: "No phone is paired.", 429: "Too many; see Retry-After."},
    ),
    # Messages
    "POST /messages": Operation("Send a message", record(id=TEXT), 202, body=f"{_OWN}:_NewMessage"),
    "GET /messages": Operation("The newest messages", list_of(schemas.GIST)),
    "GET /messages/{id}": Operation("What became of a message", schemas.STORY),
    "DELETE /messages/{id}": Operation(
        "Drop a message or stop its turn", record(state=TEXT), refusals={409: "It is finished."}
    ),
    "POST /uploads": Operation("Store a file to attach", record(upload=TEXT), 201, takes=BYTES),
    "GET /files/{name}": Operation("Download an upload, or a file that tau sent", gives=BYTES),
    "GET /turns": Operation(
        "The turns in progress", list_of(record(id=TEXT, conversation=TEXT, reason=TEXT))
    ),
    "GET /approvals": Operation("The pending approvals", list_of(schemas.APPROVAL)),
    "POST /approvals/{id}": Operation(
        "Approve or deny a tool call",
        record(state=TEXT, text=TEXT),
        body=f"{_OWN}:_Answer",
        refusals={409: "It has been decided."},
    ),
    "GET /questions": Operation(
        "Programs' open questions", list_of(record(id=TEXT, text=TEXT, choices=list_of(TEXT)))
    ),
    # History
    "GET /conversations": Operation("The conversations", list_of(schemas.CONVERSATION)),
    "GET /conversations/{name}": Operation(
        "The entries of a conversation",
        schemas.HISTORY,
        query="hub.control_api.conversations:_Page",
    ),
    "GET /sessions": Operation(
        "Every session, latest first", list_of(schemas.SESSION), query=f"{_HISTORY}:_Only"
    ),
    "GET /sessions/records": Operation(
        "A page of a session's records, as they are stored",
        list_of(TEXT),
        query=f"{_ARCHIVE}:_Records",
    ),
    "POST /sessions": Operation(
        "Make a session of an upload that holds one entry a line",
        record(session=TEXT),
        201,
        body=f"{_ARCHIVE}:_NewSession",
        refusals={404: "There is no such upload."},
    ),
    "DELETE /sessions": Operation(
        "Delete a session for good",
        record(copies=list_of(TEXT)),
        query=f"{_ARCHIVE}:_Session",
        refusals={404: "There is no such session."},
    ),
    "GET /timeline": Operation(
        "A page of a session as a chat shows it", schemas.TIMELINE, query=f"{_HISTORY}:_Stretch"
    ),
    "GET /tree": Operation("The branches of a session", schemas.TREE, query=f"{_HISTORY}:_Rows"),
    "GET /search": Operation("Search the sessions", schemas.HITS, query=f"{_HISTORY}:_Query"),
    # Schedule and memory
    "GET /schedule": Operation("The reminders and tasks", schemas.SCHEDULE),
    "POST /schedule": Operation(
        "Add a reminder or a task",
        schemas.NEW_ENTRY,
        201,
        body="hub.services.scheduler.service:_NewEntry",
    ),
    "POST /schedule/reload": Operation("Read the schedule again", NOTHING),
    "POST /schedule/{id}/{action}": Operation("Change an entry", record(message=TEXT, fires=FLAG)),
    "GET /memory": Operation("The remembered facts", schemas.FACTS),
    "DELETE /memory/{id}": Operation("Forget a fact", record(text=TEXT)),
    # Telegram and voice
    "POST /telegram/pairing": Operation(
        "Get a pairing code", record(code=TEXT, link=TEXT, bot=TEXT, expires_in_s=NUMBER)
    ),
    "GET /telegram/pairing": Operation(
        "How the pairing goes", record(open=FLAG, paired_with=TEXT, has_owner=FLAG)
    ),
    "GET /voice": Operation("The state of the speech models", schemas.VOICE),
    "POST /voice/warm": Operation("Load the speech models", schemas.VOICE, 202, query=_LANGUAGE),
    "POST /voice/transcribe": Operation(
        "Turn audio into text",
        record(text=TEXT, language=TEXT, seconds=NUMBER),
        takes=BYTES,
        query=_LANGUAGE,
    ),
    "POST /voice/synthesize": Operation(
        "Turn text into audio", gives="audio/wav", body="channels.voice.routes:_Utterance"
    ),
    # The web page
    "GET /": Operation("The web page", gives="text/html"),
    "GET /web/static/{file}": Operation("A file of the page", gives="*/*"),
    "GET /web/texts": Operation(
        "The page's translations", record(language=TEXT, texts=map_of(TEXT))
    ),
    "POST /web/links": Operation(
        "Get a login link", record(link=TEXT, launch=TEXT, expires_in_s=NUMBER), 201
    ),
    "GET /web/launch/{ticket}": Operation(
        "Lead a browser of the hub's own user to a login link",
        gives="*/*",
        status=303,
        refusals={403: "The connection is not known to be that user's."},
    ),
    "POST /web/login": Operation(
        "Log in with a link's code, sent as X-Tau-Key",
        record(key=TEXT),
        refusals={401: "The link has been used or has expired."},
    ),
    "DELETE /web/login": Operation("Log this browser out", NOTHING),
    "DELETE /web/logins": Operation("Log every browser out", record(revoked=COUNT)),
    "GET /web/draft": Operation(
        "The reply that is being written in main",
        record(turn=TEXT, text=TEXT, stop=COUNT),
        query=record({"start": COUNT | {"minimum": 0, "maximum": 10**9 - 1}}),
    ),
    "GET /web/setup": Operation("The model, if one is connected", record(model=or_null(TEXT))),
    "POST /web/setup/model": Operation(
        "Save a model's key", NOTHING, body="channels.web.setup:_ModelKey"
    ),
    "POST /web/setup/telegram": Operation(
        "Save the bot's token", NOTHING, body="channels.web.setup:_BotToken"
    ),
    # MCP servers that tau uses
    "GET /mcp-servers": Operation("The MCP servers and their state", schemas.MCP_SERVERS),
    "POST /mcp-servers/reload": Operation("Read mcp.json again", schemas.MCP_SERVERS),
    # Extensions
    "POST /extensions/runs": Operation(
        "Choose the extensions for one window",
        record(problems=list_of(TEXT)),
        body="hub.extensions.runs:NewRun",
    ),
    # Editors
    "POST /acp/sessions": Operation(
        "Open an editor's session", record(session=TEXT), body="channels.acp.service:_Opening"
    ),
    "POST /acp/messages": Operation(
        "Send an editor's prompt", record(id=TEXT), 202, body="channels.acp.service:_Prompt"
    ),
    "GET /acp/commands": Operation(
        "The slash commands for an editor", list_of(record(name=TEXT, description=TEXT))
    ),
    # Protocols with descriptions of their own
    "GET /.well-known/agent-card.json": Operation("The A2A agent card", OBJECT),
    "POST /a2a": Operation("A2A 1.0 over JSON-RPC", OBJECT, gives=EVENTS, body=OBJECT),
    "POST /mcp": Operation(
        "MCP over streamable HTTP", OBJECT, gives=EVENTS, body=OBJECT, has_own_refusals=True
    ),
}
