// Downloads of the finished notes.

import { call, request } from "./client.js";
import { count, h } from "./dom.js";
import { say, session, showProgress, warn } from "./shell.js";
import { page } from "./summary.js";

const FORMATS = {
  csv: ["CSV", "A row for each note and code, for a spreadsheet."],
  jsonl: ["JSON Lines", "A record for each note, with evidence, the coder and the time."],
  parquet: ["Parquet", "A row for each note and code, for a warehouse."],
  fhir: ["FHIR R4", "Confirmed Conditions. Each note needs a patient id."],
  omop: ["OMOP NOTE_NLP", "A row for each code. Each note needs an integer id."],
  docbin: ["spaCy DocBin", "A Doc for each note, with its record."],
};

export async function exportScreen() {
  const { progress, training_options: options } = await call("api/summary");
  showProgress(progress);
  const choice = ([format, [name, detail]]) =>
    h("button.card", { "data-format": format, disabled: !progress.finished, onclick: () => save(format) }, h("b", {}, name), h("span.muted", {}, detail));
  return page(
    h("h1", {}, progress.finished ? `Export ${count(progress.finished, "finished note")}` : "No note is finished yet"),
    h("p.muted", {}, `Only finished notes are exported, with their final ${session.system} codes. The files hold patient data.`),
    h("h2", {}, "Final codes"),
    h("div.formats", {}, Object.entries(FORMATS).map(choice)),
    h("h2", {}, "For the next pipeline"),
    h("div.formats", {}, choice(["corpus", ["Training corpus", `Split by patient. Unzip it, then run: icdchap train corpus${options}`]])),
  );
}

async function save(format) {
  say("Exporting…");
  warn("");
  const response = await request("api/export", { format }).finally(() => say(""));
  const [, name] = response.headers.get("content-disposition").match(/filename="(.+)"/);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  say(`Exported ${name}`, "saved");
  const leftOut = Number(response.headers.get("x-left-out"));
  if (leftOut) warn(`This format could not hold ${count(leftOut, "note")}. The manifest in the download says why.`);
}
