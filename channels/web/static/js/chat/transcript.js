// A session's items in order of time, read a page at a time. An item's key keeps it from doubling.

import { get } from "../api.js";
import { el, show } from "../dom.js";
import { _ } from "../texts.js";
import { iconButton, oneAtATime, unlessOffline } from "../widgets.js";
import { drawItem } from "./items.js";

const NEAR_END_PX = 40;
const MAX_CATCH_UP = 300; // records; after a longer gap it begins again at the end
const SHOWN_FIELDS = ["type", "text", "state", "result", "tool", "id", "turn"];

export class Transcript {
  /** Below the items, for what is under way. */
  live = el("div.live");
  #source;
  #session = null;
  #branch = ""; // the newest move that is known, after which the items were read
  #hasMoved = false;
  #start = 0;
  #stop = 0;
  #rows = new Map();
  #order = [];
  #isPinned = true;
  #list = el("div.items");
  #earlier = this.#pager(_("Show earlier messages"), () => this.#readEarlier());
  #later = this.#pager(_("Show later messages"), () => this.#readLater());
  #jump = iconButton("down", _("Go to the newest message"), () => this.pin());
  #column = el("div.column", {}, this.#earlier, this.#list, this.#later, this.live);
  #scroller = el(
    "div.scroller",
    { role: "region", "aria-label": _("Messages"), tabindex: 0 },
    this.#column,
  );
  element = el("div.transcript", {}, this.#scroller, this.#jump);

  /** `source` is { conversation }, which follows /new, or { session }. */
  constructor(source) {
    this.#source = source;
    this.#jump.hidden = true;
    let lastTop = 0;
    this.#scroller.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
      const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
      if (isAtEnd || scrollTop < lastTop) this.#setPinned(isAtEnd && this.#later.hidden);
      lastTop = scrollTop;
    };
    const sizes = new ResizeObserver(() => this.#isPinned && this.pin());
    sizes.observe(this.#column);
    sizes.observe(this.#scroller);
  }

  get items() {
    return this.#order.map((row) => row.item);
  }

  find(key) {
    return this.#rows.get(key);
  }

  pin() {
    this.#setPinned(this.#later.hidden);
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }

  /** What is shown may have left the path, so the next `catchUp` begins afresh. */
  noteMove() {
    this.#hasMoved = true;
  }

  /** Show the last page, or the one around the time `near`. */
  async open(near) {
    this.#hasMoved = false;
    const page = await get("/timeline", near ? { ...this.#source, near } : this.#source);
    const unsent = this.items.filter((item) => item.state === "sending");
    this.#rows.clear();
    this.#order = [];
    show(this.#list);
    [this.#session, this.#start, this.#stop] = [page.session, page.start, page.stop];
    this.#branch = page.branch;
    for (const item of unsent) this.put(item);
    this.#take(page);
    if (!near) return this.pin();
    const distance = (row) => Math.abs(row.item.at - near);
    const [found] = this.#order.toSorted((a, b) => distance(a) - distance(b));
    this.#setPinned(false);
    found?.node.classList.add("found");
    found?.node.scrollIntoView({ block: "center" });
  }

  /** Read what is new, and return the items that were not shown before. */
  async catchUp() {
    const fresh = [];
    while (this.#session && !this.#hasMoved) {
      const page = await get("/timeline", { ...this.#source, start: this.#stop });
      const gap = page.length - this.#stop;
      if (page.session !== this.#session || gap < 0 || gap > MAX_CATCH_UP) break;
      if (page.branch && page.branch !== this.#branch) break;
      fresh.push(...this.#take(page));
      if (page.stop === page.length) return fresh;
    }
    await this.open();
    return fresh;
  }

  /** Add or update an item. `prose` is a reply's text as it has been drawn already. */
  put(given, prose) {
    const known = this.#rows.get(given.key);
    const item = { ...known?.item, ...given };
    if (known && item.type === "tool") item.at = Math.min(item.at, known.item.at);
    const row = known ?? {};
    const looksSame = known && SHOWN_FIELDS.every((field) => item[field] === known.item[field]);
    const hasMoved = item.at !== known?.item.at;
    if (known && hasMoved) this.#order.splice(this.#order.lastIndexOf(row), 1);
    row.item = item;
    if (!looksSame) {
      const node = drawItem(item, prose);
      if (row.node?.open) node.open = true;
      row.node?.replaceWith(node);
      row.node = node;
    }
    this.#rows.set(item.key, row);
    if (hasMoved) this.#place(row);
  }

  drop(key) {
    const row = this.#rows.get(key);
    this.#rows.delete(key);
    this.#order = this.#order.filter((other) => other !== row);
    row?.node.remove();
  }

  #place(row) {
    let [low, high] = [0, this.#order.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#order[middle].item.at <= row.item.at) low = middle + 1;
      else high = middle;
    }
    const next = this.#order[low]?.node ?? null;
    if (!row.node.parentNode || row.node.nextSibling !== next)
      (next?.parentNode ?? this.#list).insertBefore(row.node, next);
    this.#order.splice(low, 0, row);
  }

  #take(page) {
    const fresh = [];
    for (const item of page.items) {
      if (!this.#rows.has(item.key)) fresh.push(item);
      this.put(item);
    }
    this.#start = Math.min(this.#start, page.start);
    this.#stop = Math.max(this.#stop, page.stop);
    this.#earlier.hidden = this.#start === 0;
    this.#later.hidden = !this.#source.session || this.#stop >= page.length;
    return fresh;
  }

  async #readEarlier() {
    const page = await get("/timeline", { session: this.#session, stop: this.#start });
    if (page.session !== this.#session || page.stop !== this.#start) return;
    const fromEnd = this.#scroller.scrollHeight - this.#scroller.scrollTop;
    const [first] = this.#order;
    this.#take(page);
    this.#bundle(this.#order.slice(0, this.#order.indexOf(first)), "afterbegin");
    this.#scroller.scrollTop = this.#scroller.scrollHeight - fromEnd;
  }

  async #readLater() {
    const page = await get("/timeline", { session: this.#session, start: this.#stop });
    const last = this.#order.at(-1);
    this.#take(page);
    this.#bundle(this.#order.slice(this.#order.lastIndexOf(last) + 1), "beforeend");
  }

  /** Rows at one end of the list, which from now on cost nothing while they are out of sight. */
  #bundle(rows, end) {
    if (!rows.length) return;
    const nodes = rows.map((row) => row.node);
    const bundle = this.#list.insertAdjacentElement(end, el("div.bundle", {}, nodes));
    bundle.style.containIntrinsicBlockSize = `auto ${bundle.offsetHeight}px`;
    bundle.style.contentVisibility = "auto";
  }

  /** A button that also presses itself for as long as it is in view. */
  #pager(label, read) {
    const press = oneAtATime(async () => {
      await read();
      watcher.unobserve(button);
      watcher.observe(button);
    });
    const button = el("button.button.more", { hidden: true, onclick: press }, label);
    const watcher = new IntersectionObserver((seen) => {
      if (seen.at(-1).isIntersecting) press().catch(unlessOffline);
    });
    watcher.observe(button);
    return button;
  }

  #setPinned(isPinned) {
    this.#isPinned = this.#jump.hidden = isPinned;
  }
}
