// Agents, the owner's standing answers to each, and the operations' switches.

import { act, dialog, toast } from "./actions.js";
import { approverCard, approvers } from "./approvers.js";
import { approvals } from "./asks.js";
import { h } from "./dom.js";
import { Feed } from "./feeds.js";
import { newProposals, proposalCards } from "./proposals.js";
import { badge, button, card, effectBadge, empty, loaded, notice, segments, table, toggle, when } from "./widgets.js";

const ROLES = {
  observer: "Reads, and nothing more.",
  assistant: "Reads and speaks; asks before it changes anything.",
  owner: "Does anything without asking, and manages other agents.",
};
const ANSWERS = { yes: ["Yes", "good"], no: ["No", "bad"] };

const roster = new Feed((read) => read("agent_list"));
const switches = new Feed((read) => read("operation_switches"), 5000);

async function setRole({ name, role: current }, role) {
  if (role !== "owner" || current === "owner" || (await dialog(`Make ${name} an owner?`, ROLES.owner, "Make owner"))) {
    await act("agent_set", { name, role }, roster);
  }
}

async function revoke({ name }) {
  const effect = "Its token stops working at once, and its asks are closed. This cannot be undone.";
  if (await dialog(`Revoke ${name}?`, effect, "Revoke"))
    await act("agent_revoke", { name }, roster, approvals);
}

function answerRow({ id, agent, key, effect, answer, askEveryTime, for: name, forId, endsAt, covers, wide }) {
  const isGeneral = forId === "*";
  const turn = (on) => act("ask_every_time", { agent, key, effect, on }, approvals);
  const withdraw = () => act("withdraw", { agent, key, id }, approvals);
  const canNarrow = wide && (key.startsWith("command:") || key === "build");
  return [
    id,
    h("code", key),
    effectBadge(effect),
    [badge(...(canNarrow ? ["Wide yes", "warn"] : (ANSWERS[answer] ?? ["None"]))), !isGeneral && [" for ", h("bdi", name)]],
    [covers && h("p", covers), endsAt && h("p", "Until ", when(endsAt))],
    toggle(null, askEveryTime, turn, { "aria-label": `Ask every time for ${key}` }),
    button("Withdraw", withdraw, { off: !answer, "aria-label": `Withdraw the answer for ${key}${isGeneral ? "" : ` for ${name}`}` }),
  ];
}

const unusedRow = ({ id, operation, params, expiresAt }) => [
  id,
  h("a", { href: `/asks/${id}` }, h("code", id)),
  h("code", h("b", operation), " ", JSON.stringify(params).slice(0, 200)),
  when(expiresAt),
  button("Withdraw", () => act("dismiss", { id }, approvals), { "aria-label": `Withdraw the yes to ask ${id}` }),
];

function grantForm(agent) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const { grant, only, most, on } = event.target.elements;
    const wanted = { agent, key: grant.value.trim() };
    if (only.value.trim()) wanted.only = [only.value];
    if (most.value) wanted.max = Number(most.value);
    if (on.value.trim()) wanted.on = [on.value];
    const warnings = await act("allow_warnings", wanted);
    if (!warnings) return;
    const doubts = warnings.map((warning) => h("p", warning));
    if (doubts.length && !(await dialog(`Grant ${wanted.key}?`, doubts, "Grant all the same"))) return;
    const granted = await act("allow", wanted, approvals);
    if (!granted) return;
    event.target.reset();
    const covers = granted.meaning ? `so it may ${granted.meaning}` : granted.answers[0].covers;
    toast(`${agent} has a standing yes to ${granted.key} (${granted.effect}), ${covers}.`, granted.warnings ? "warn" : "good");
  };
  const field = {
    name: "grant",
    id: `grant-${agent}`,
    required: "",
    placeholder: "command:give",
    autocomplete: "off",
    spellcheck: false,
  };
  return h(
    "form.row",
    { onsubmit },
    h("label", { for: field.id }, "Allow ahead of time"),
    h("input", field),
    h("input", { name: "only", "aria-label": "Only these", placeholder: "Only: bread,torch", autocomplete: "off" }),
    h("input", { name: "most", "aria-label": "At most", placeholder: "At most", type: "number", min: 1, max: 1e9 }),
    h("input", { name: "on", "aria-label": "On these targets", placeholder: "On: speaker", autocomplete: "off" }),
    h("button", "Grant"),
  );
}

function agentCard(agent) {
  const { name, role, player, tools, unattended } = agent;
  const { answers: general = [], playerAnswers = [] } = approvals.value ?? {};
  const answers = [...general, ...playerAnswers].filter((answer) => answer.agent === name);
  const unused = (approvals.value?.unusedYeses ?? []).filter((ask) => ask.agent === name);
  const leaveAlone = (on) => act("agent_set", { name, unattended: on }, roster);
  return card(
    name,
    segments(`Role of ${name}`, Object.keys(ROLES), role, (chosen) => setRole(agent, chosen)),
    h(
      "div.profile.row",
      h(
        "p",
        ROLES[role],
        player && ` Its user plays as ${player}.`,
        tools && ` Tools: ${tools.join(", ") || "none"}.`,
      ),
      toggle("Unattended", unattended, leaveAlone, { title: "Never ask it in place; its asks come here" }),
      button("Revoke", () => revoke(agent), { class: "danger", "aria-label": `Revoke ${name}` }),
    ),
    answers.length > 0 &&
      table(["Approval key", "Effect", "Standing answer", "Covers", "Ask every time", ""], answers.map(answerRow)),
    unused.length > 0 && table(["Unused yes", "For this one call", "Expires", ""], unused.map(unusedRow)),
    role === "assistant" && grantForm(name),
  );
}

function agentCards(all) {
  const { active = [], revoked } = Object.groupBy(all, (agent) => (agent.revoked ? "revoked" : "active"));
  const none = empty("No agents yet", h("code", "toolkit agent add NAME"), " makes one and shows its token.");
  return [
    active.length ? active.map(agentCard) : card("Your agents", null, none),
    revoked && h("p.muted", `Revoked: ${revoked.map(({ name }) => name).join(", ")}`),
  ];
}

const operationSwitch = ({ name, description, on }) =>
  toggle(h("code", name), on, (wanted) => act("operation_switch", { name, on: wanted }, switches), {
    key: name,
    title: description,
  });

function commandGap(all) {
  const names = (isOn) => all.filter(({ runsCommands, on }) => runsCommands && on === isOn).map(({ name }) => name);
  const [on, off] = [names(true), names(false)];
  if (!on.length || !off.length) return null;
  const closeAll = async () => {
    for (const name of on) await act("operation_switch", { name, on: false }, switches);
  };
  const words = `With ${off.join(", ")} off, agents can still run game commands through ${on.join(", ")}. `;
  return notice("warn", words, button("Switch those off too", closeAll));
}

/** @type {import("./shell.js").View} */
export const agents = {
  title: "Agents",
  about: "Who may do what. Changes hold at once, on open connections too.",
  icon: "M5 8h14v11H5zM12 8V4M9.5 13v1M14.5 13v1M2 12v3M22 12v3",
  feeds: [roster, switches, approvers],
  alerts: () => newProposals().length,
  render: () => [
    loaded(roster, agentCards),
    proposalCards(),
    approverCard(),
    h("p.muted", "The keys of the services that plugins call are under ", h("a", { href: "#/keys" }, "Keys"), "."),
    card(
      "Operations",
      h("span.muted.small", "A switch holds for everyone, this console too."),
      loaded(switches, (all) => [h("div.switches", all.map(operationSwitch)), commandGap(all)]),
    ),
  ],
};
