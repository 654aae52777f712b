// What the subtasks of the `delegate` tool are doing. Each progress event is a call's whole board.

import { el, show } from "../dom.js";
import { _ } from "../texts.js";

export const DELEGATE = "delegate";

export class Subtasks {
  element = el("ul.subtasks", { "aria-label": _("Subtasks") });
  #boards = new Map(); // by call

  follow({ type, id, tool, text, turn }) {
    const before = this.#boards.size;
    if (type === "tool_progress" && tool === DELEGATE) this.#boards.set(id, { text, turn });
    else {
      for (const [call, board] of this.#boards) {
        const hasEnded = type === "tool_end" ? call === id : type === "done" && board.turn === turn;
        if (hasEnded || type === "disconnected") this.#boards.delete(call);
      }
      if (this.#boards.size === before) return;
    }
    const lines = [...this.#boards.values()].flatMap((board) => board.text.split("\n"));
    show(
      this.element,
      lines.map((line) => el("li", {}, line)),
    );
  }
}
