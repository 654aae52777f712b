// Messages on their way to the hub, in order. Each has a key, so trying again sends nothing twice.

import { pause, post } from "../api.js";
import { WINDOW } from "../link.js";
import { oneAtATime, toast } from "../widgets.js";

const RETRY_MS = 500;

export class Sender {
  #unsent = [];
  #transcript;
  #onRefused;
  #flush = oneAtATime(async () => {
    while (this.#unsent.length) await this.#try(this.#unsent[0]);
  });

  constructor(transcript, onRefused) {
    this.#transcript = transcript;
    this.#onRefused = onRefused;
    addEventListener("beforeunload", (event) => this.#unsent.length && event.preventDefault());
  }

  /** `approvals` are those in view, which a plain yes can answer. */
  send(text, files = [], approvals = [], key = crypto.randomUUID()) {
    const shown = { type: "message", key: `message:api:${key}`, state: "sending", channel: "web" };
    if (this.#transcript.find(shown.key)) return;
    const attachments = files.map(({ name }) => ({ name }));
    this.#transcript.put({ ...shown, at: Date.now() / 1000, text, attachments });
    this.#transcript.pin();
    this.#unsent.push({ key, shownAs: shown.key, text, files, approvals, attachments: [] });
    this.#flush();
  }

  async #try({ key, shownAs, text, files, approvals, attachments }) {
    try {
      for (const file of files.slice(attachments.length)) {
        const { upload } = await post("/uploads", file);
        attachments.push({ upload, name: file.name, media_type: file.type || undefined });
      }
      const origin = { channel: "web", window: WINDOW, shown: approvals };
      await post("/messages", { text, attachments, key, ...origin });
    } catch (error) {
      if (error.status === 0) return pause(RETRY_MS);
      this.#transcript.drop(shownAs);
      this.#onRefused(text, files);
      toast(error.message);
    }
    this.#unsent.shift();
  }
}
