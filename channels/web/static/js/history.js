// Past conversations: the list, the search, and one session to read.

import { get, post } from "./api.js";
import { Transcript } from "./chat/transcript.js";
import { el, show } from "./dom.js";
import { icon } from "./icons.js";
import { WINDOW } from "./link.js";
import { _ } from "./texts.js";
import { empty, oneAtATime, page, time } from "./widgets.js";

const LISTED_AT_ONCE = 50;
const TYPING_MS = 150;
const BEFORE_MATCH_CHARS = 60;
const EXCERPT_CHARS = 240;

export function historyView(query) {
  const label = _("Search every conversation");
  const field = el("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    maxlength: 1000,
  });
  const count = el("p.hint", { role: "status" });
  const results = el("div");
  let typing;

  const refresh = oneAtATime(async () => {
    const q = field.value.trim();
    if (!q) {
      const sessions = await get("/sessions");
      const rows = sessions.map(
        (found) => () => row(found, found.name || found.title || _("Untitled")),
      );
      show(count);
      return show(results, list(rows) ?? empty(_("Your conversations will be listed here.")));
    }
    const { hits, complete } = await get("/search", { q });
    const rows = hits.map((hit) => () => row(hit, excerpt(hit.text, q), { near: hit.at }));
    const caveat = complete ? "" : _("Older conversations are still being indexed.");
    show(count, _("Matches: {count}", { count: hits.length }), " ", caveat);
    show(results, list(rows) ?? empty(_("Nothing matches those words.")));
  });

  field.value = query.get("q") ?? "";
  field.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      history.replaceState(null, "", `#history?${new URLSearchParams({ q: field.value })}`);
      refresh();
    }, TYPING_MS);
  };
  refresh();
  const search = el("div.search", { role: "search" }, icon("search"), field);
  const lead = _("Everything that was said, in every window.");
  return {
    element: page(_("History"), lead, search, count, results),
    leave: () => clearTimeout(typing),
  };
}

export function sessionView(query) {
  const session = query.get("session") ?? "";
  const transcript = new Transcript({ session });
  const back = el("a.button", { href: "#history" }, icon("back"), _("History"));
  const [conversation] = session.split("@");
  async function resume() {
    await post("/messages", { text: `/resume ${session}`, channel: "web", window: WINDOW });
    location.hash = "chat";
  }
  const head = el(
    "header.bar",
    {},
    back,
    el("h1.clipped", {}, conversationName(conversation)),
    conversation === "main" && el("button.button.resume", { onclick: resume }, _("Resume")),
  );
  transcript.open(query.get("near"));
  return { element: el("div.chat", {}, head, transcript.element) };
}

function conversationName(name) {
  if (name === "main") return _("Main conversation");
  return /^(guest:)?task:/.test(name) ? _("Scheduled task") : name;
}

/** `rows` are functions, so that only the shown ones are built. */
function list(rows) {
  if (!rows.length) return null;
  const node = el("ul.card.rows");
  const more = el("button.button.more", { onclick: extend }, _("Show more"));
  function extend() {
    node.append(...rows.splice(0, LISTED_AT_ONCE).map((build) => build()));
    more.hidden = !rows.length;
  }
  extend();
  return [node, more];
}

function row({ session, conversation, current, at }, text, place) {
  const isLive = current && conversation === "main";
  const href =
    isLive && !place ? "#chat" : `#session?${new URLSearchParams({ session, ...place })}`;
  const facts = el("span.facts", {}, conversationName(conversation), time(at));
  const mark = isLive && el("span.badge", { "data-state": "running" }, _("Current"));
  const body = el("span.grow", {}, el(place ? "span" : "span.clipped", {}, text), facts);
  return el("li", {}, el("a.row", { href }, body, mark, icon("chevron")));
}

/** The part of `text` around the first of the query's words, with those marked. */
function excerpt(text, query) {
  const words = new RegExp(`(${query.match(/[\p{L}\p{N}]+/gu)?.join("|") ?? "$^"})`, "iu");
  const start = Math.max(0, text.search(words) - BEFORE_MATCH_CHARS);
  const parts = text.slice(start, start + EXCERPT_CHARS).split(words);
  const marked = parts.map((part, index) => (index % 2 ? el("mark", {}, part) : part));
  return [start > 0 && "…", marked, start + EXCERPT_CHARS < text.length && "…"];
}
