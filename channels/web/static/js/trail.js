// What became of one message, step by step, as `tau why` tells it.

import { get } from "./api.js";
import { el } from "./dom.js";
import { _, channelName, instant } from "./texts.js";
import { badge, dialog } from "./widgets.js";

const QUOTED_CHARS = 300;

export async function showTrail(id) {
  const { text, state, delivery, channel, trail } = await get(`/messages/${id}`);
  const step = ({ at, text }) =>
    el("li", {}, el("time", {}, instant(at)), el("span", { lang: "en" }, text));
  await dialog(
    _("Message trail"),
    el("p.quoted", {}, text.slice(0, QUOTED_CHARS)),
    el("p.facts", {}, badge(delivery || state), channelName(channel), el("code", {}, `tau why ${id}`)),
    el("ol.trail", {}, trail.map(step)),
  );
}
