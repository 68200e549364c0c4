// Signs the coder in, and shows the screen that the address names.

import { call, keepToken, takeTokenFromLink } from "./client.js";
import { ask } from "./dialogs.js";
import { fill } from "./dom.js";
import { exportScreen } from "./export.js";
import { noteScreen } from "./note.js";
import { queueScreen } from "./queue.js";
import { bindKeys, session, showHints, warn } from "./shell.js";
import { summaryScreen } from "./summary.js";

const SCREENS = { queue: queueScreen, note: noteScreen, summary: summaryScreen, export: exportScreen };
const who = document.getElementById("who");
let visits = 0;
let signingIn = null;

/** Several calls may be refused at once, and the coder should be asked only once. */
const signIn = () => (signingIn ??= askUntilSignedIn().finally(() => (signingIn = null)));

async function askUntilSignedIn() {
  await takeTokenFromLink();
  for (let tries = 0; ; tries++) {
    try {
      Object.assign(session, await call("api/session"));
      break;
    } catch (failure) {
      if (failure.status !== 401) throw failure;
      const text = tries ? "That token is not right. Try again." : "Paste the token that the server printed, or the one that you were given.";
      const field = { type: "password", required: true, "aria-label": "Token" };
      keepToken((await ask({ title: "Sign in", text, field, button: "Sign in" })) ?? "");
    }
  }
  if (!session.name_is_fixed) session.name = sessionStorage.getItem("name") ?? session.name;
  while (!session.name) await askName();
  Object.assign(who, { textContent: session.name, hidden: false, disabled: session.name_is_fixed });
}

async function askName() {
  const field = { required: true, maxlength: 100, value: session.name, "aria-label": "Name" };
  const name = await ask({ title: "Your name", text: "It is stored with each decision.", field, button: "Save" });
  if (!name) return;
  who.textContent = session.name = name;
  sessionStorage.setItem("name", name);
}

async function route() {
  const visit = ++visits;
  bindKeys([]);
  if (!session.name || !/^(#\/|$)/.test(location.hash)) await signIn();
  const [, given, argument] = location.hash.split("/");
  const name = Object.hasOwn(SCREENS, given) ? given : "queue";
  const screen = await SCREENS[name](Number(argument));
  if (visit !== visits) return;
  document.querySelector("dialog")?.close();
  fill(document.getElementById("screen"), screen.element);
  for (const link of document.querySelectorAll("#bar nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  warn("");
  bindKeys(screen.keys ?? []);
  showHints();
  screen.shown?.();
}

addEventListener("unhandledrejection", async (event) => {
  event.preventDefault();
  warn(event.reason.message);
  if (event.reason.status !== 401) return;
  warn("The server has a new token. Sign in, then repeat your last step.");
  await signIn();
  route();
});
addEventListener("hashchange", route);
who.addEventListener("click", askName);
route();
