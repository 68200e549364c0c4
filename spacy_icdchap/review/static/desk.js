// One open note as the server last gave it, and the decisions on their way there.

import { call } from "./client.js";
import { tell } from "./dialogs.js";
import { h } from "./dom.js";
import { say, session, showProgress, warn } from "./shell.js";

let unsaved = 0;
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

/**
 * Decisions go one at a time, in the order typed, each with the revision that the last one left. "Saved" shows only
 * once the server has said so. When one fails, those typed after it are dropped, as they built on it.
 */
export class Desk {
  #line = Promise.resolve(true);
  #waiting = 0;

  static async open(key) {
    const desk = new Desk();
    desk.#take(await call(`api/notes/${key}`, { who: session.name }));
    return desk;
  }

  onChange = () => {};

  #take(note) {
    this.note = note;
    showProgress(note.progress);
    this.onChange();
  }

  /** Resolves, once all that was typed is answered, to whether it was saved. */
  settled() {
    return this.#waiting ? this.#line : Promise.resolve(true);
  }

  decide(action) {
    const before = this.settled();
    this.#waiting++;
    unsaved++;
    say("Saving…");
    this.#line = before.then(async (fine) => {
      const saved = fine && (await this.#send(action));
      this.#waiting--;
      unsaved--;
      if (!saved) say("Not saved", "failed");
      else if (!this.#waiting) say(`Saved · ${this.note.id} · ${this.note.history.at(-1).label}`, "saved");
      return saved;
    });
    return this.#line;
  }

  async #send(action) {
    const { key, revision, history } = this.note;
    try {
      this.#take(await call(`api/notes/${key}/decisions`, { who: session.name, revision, action }));
      session.lastLeft = null;
      warn("");
      return true;
    } catch (failure) {
      if (failure.status === 409) this.#take(failure.body.note);
      const news = this.note.history.slice(history.length).map(({ who, label }) => h("p", {}, `${who}: ${label}`));
      // A dialog, as a quick typist would finish the note before seeing anything less. A refused token has its own.
      if (failure.status === 401) Promise.reject(failure);
      else tell("Your last step was not saved", [h("p", {}, failure.message), h("div.news", {}, news.slice(-8))]);
      return false;
    }
  }
}
