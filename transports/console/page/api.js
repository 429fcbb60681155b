// The daemon, and the session with it. Storage is scoped to this origin; a cookie would reach every port.

const SESSION = "toolkit.session.v1";

export const isSignedIn = () => localStorage.getItem(SESSION) !== null;

export async function signIn(code) {
  localStorage.setItem(SESSION, await post("sign-in", code));
}

export async function signOut() {
  await post("sign-out", localStorage.getItem(SESSION));
  forget();
}

export const call = (method, params = {}, signal = undefined) =>
  post("call", localStorage.getItem(SESSION), { method, params }, signal);

function forget() {
  localStorage.removeItem(SESSION);
  dispatchEvent(new Event("storage")); // which the browser tells only the other tabs
}

async function post(route, secret, body, signal) {
  let answer;
  try {
    const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" };
    const request = { method: "POST", headers, body: JSON.stringify(body), signal };
    answer = JSON.parse(await (await fetch(`/api/${route}`, request)).text(), exactly);
  } catch {
    answer = { code: "unreachable", error: "The daemon does not answer." };
  }
  if (answer.ok) return answer.result;
  if (answer.code === "unauthorized" && secret === localStorage.getItem(SESSION)) forget();
  throw Object.assign(new Error(answer.error), { code: answer.code });
}

/** A seed among an ask's arguments must not be shown rounded. */
function exactly(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context ? JSON.rawJSON(context.source) : value;
}
