// Calls the server. The token lasts as long as the tab, and is not a cookie, which every port of the host would get.

export class Failure extends Error {
  constructor(message, status = 0, body = {}) {
    super(message);
    Object.assign(this, { status, body });
  }
}

export const keepToken = (token) => sessionStorage.setItem("token", token.trim());

/** A GET, or a POST where there is a body. */
export async function request(path, body) {
  const token = (sessionStorage.getItem("token") ?? "").replace(/[^!-~]/g, "?");
  const options = { headers: { authorization: `Bearer ${token}`, "content-type": "application/json" } };
  if (body !== undefined) Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  const response = await fetch(path, options).catch(() => {
    throw new Failure("The server cannot be reached. Start it again, then repeat your last step.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Failure(answer.detail ?? `The server answered ${response.status}.`, response.status, answer);
}

export const call = async (path, body) => (await request(path, body)).json();

/** Takes a token, or a ticket for one, out of the address, so that it stays out of bookmarks. */
export async function takeTokenFromLink() {
  const [, kind, value] = location.hash.match(/^#(token|ticket)=(.+)/) ?? [];
  if (!kind) return;
  history.replaceState(null, "", location.pathname);
  if (kind === "token") keepToken(value);
  else await call("api/ticket", { ticket: value }).then(({ token }) => keepToken(token), () => {});
}
