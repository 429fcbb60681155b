// The daemon, and the session with it. Storage is scoped to this origin; a cookie would reach every port.

/** @typedef {Error & { code?: string, details?: any, awaitsLink?: boolean, isOver?: boolean }} Failure */

const SESSION = "toolkit.session.v1";
const SERVER = "toolkit.server.v1";
const ENDED = "toolkit.ended.v1";

export const isSignedIn = () => localStorage.getItem(SESSION) !== null;
export const whyEnded = () => localStorage.getItem(ENDED);

export async function signIn(code) {
  const replaced = { "X-Replaces": localStorage.getItem(SESSION) ?? "" };
  localStorage.setItem(SESSION, await post("sign-in", code, undefined, undefined, replaced));
  localStorage.removeItem(ENDED);
}

export async function signOut() {
  await post("sign-out", localStorage.getItem(SESSION));
  forget("You signed out.");
}

/** The fleet's server that this tab shows, or "" for the daemon's own. An ask's own page is always of that. */
export const shownServer = (location.pathname === "/" && sessionStorage.getItem(SERVER)) || "";

/** The page starts anew, so that nothing of one server is ever shown as another's. */
export function showServer(server) {
  sessionStorage.setItem(SERVER, server);
  location.reload();
}

/** @type {(method: string, params?: object, signal?: AbortSignal, server?: string) => Promise<any>} */
export const call = (method, params = {}, signal, server = shownServer) =>
  post("call", localStorage.getItem(SESSION), { method, params, server }, signal);

/** Each server of the fleet with its `approvals` or an `error`, and the `server` to call it by. */
export async function survey() {
  const servers = await post("fleet", localStorage.getItem(SESSION), undefined, AbortSignal.timeout(30_000));
  return servers.map((each) => ({ ...each, server: each.isOwn ? "" : each.name }));
}

/** The `command` that makes a sign-in link for this daemon, `where` to enter it, and its `publicUrl`. */
export const wayIn = () =>
  fetch("/way-in.json")
    .then((answer) => answer.json())
    .catch(() => null);

function forget(reason) {
  localStorage.setItem(ENDED, reason);
  localStorage.removeItem(SESSION);
  dispatchEvent(new Event("storage")); // which the browser tells only the other tabs
}

async function post(route, secret, body, signal, more) {
  let answer;
  try {
    const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json", ...more };
    const request = { method: "POST", headers, body: JSON.stringify(body), signal };
    answer = JSON.parse(await (await fetch(`/api/${route}`, request)).text(), exactly);
  } catch {
    answer = { code: "unreachable", error: "The daemon does not answer." };
  }
  if (answer.ok) return answer.result;
  // Only a sign-in's end has a reason. An agent's call that the owner runs can be unauthorized too.
  const reason = answer.code === "unauthorized" && answer.details?.reason;
  if (reason && secret === localStorage.getItem(SESSION)) forget(reason);
  throw Object.assign(new Error(reason || answer.error.replaceAll("`", "")), { code: answer.code, details: answer.details });
}

/** A seed among an ask's arguments must not be shown rounded. */
function exactly(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context ? JSON.rawJSON(context.source) : value;
}
