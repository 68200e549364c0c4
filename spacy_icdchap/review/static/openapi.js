// Shows the server's OpenAPI document, with a form to try each call.

import { call, keepToken, takeTokenFromLink } from "./client.js";
import { fill, h, table } from "./dom.js";

await takeTokenFromLink();
const { info, paths, components } = await call("openapi.json");

const nameOf = (schema) => schema.$ref?.split("/").at(-1);
const bodyOf = (part) => part?.content?.["application/json"].schema;
const row = (...cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)));

function typeOf(schema) {
  if (schema.$ref) return h("a", { href: `#${nameOf(schema)}` }, nameOf(schema));
  if (schema.anyOf) return schema.anyOf.map((option, at) => [at > 0 && " | ", typeOf(option)]);
  if (schema.items) return ["list of ", typeOf(schema.items)];
  return schema.enum?.join(" | ") ?? schema.type;
}

function operation(path, method, { summary, description, requestBody, responses }) {
  const schema = bodyOf(requestBody);
  const example = schema && JSON.stringify(components.schemas[nameOf(schema)].examples[0], null, 2);
  const input = schema && h("textarea", { rows: example.split("\n").length, spellcheck: "false", "aria-label": "Request" }, example);
  const output = h("pre", { role: "status" });
  async function send() {
    try {
      output.textContent = JSON.stringify(await call(path.slice(1), input && JSON.parse(input.value)), null, 2);
    } catch (failure) {
      output.textContent = `${failure.status || "Error"}: ${failure.message}`;
    }
  }
  const answers = Object.entries(responses).map(([status, answer]) => row(status, typeOf(bodyOf(answer)), answer.description));
  return h(
    "section.card",
    { "data-path": path },
    h("h2", {}, h("span.code", {}, `${method.toUpperCase()} ${path}`), summary),
    description && h("p", {}, description),
    schema && h("p", {}, "Request: ", typeOf(schema)),
    table(["Status", "Answer", "Meaning"], answers),
    input,
    h("button", { onclick: send }, "Send"),
    output,
  );
}

function model([name, { properties, required = [] }]) {
  const field = ([key, schema]) => row(h("span.code", {}, key, !required.includes(key) && "?"), typeOf(schema), schema.description);
  return h("section.card", { id: name }, h("h2", {}, name), table(["Field", "Type", "Meaning"], Object.entries(properties).map(field)));
}

const token = { type: "password", value: sessionStorage.getItem("token"), oninput: ({ target }) => keepToken(target.value) };
fill(
  document.querySelector("main"),
  h("h1", {}, `${info.title} API `, h("span.muted", {}, info.version)),
  h("p", {}, info.summary, " ", h("a", { href: "openapi.json" }, "openapi.json")),
  h("label", {}, "Token ", h("input", token)),
  Object.entries(paths).map(([path, methods]) => Object.entries(methods).map((entry) => operation(path, ...entry))),
  h("h1", {}, "Schemas"),
  Object.entries(components.schemas).map(model),
);
