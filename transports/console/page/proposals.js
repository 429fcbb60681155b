// Tools that agents have proposed. The owner reads every command, and promotes or demotes.

import { act, dialog } from "./actions.js";
import { approvals } from "./asks.js";
import { h } from "./dom.js";
import { Feed, change } from "./feeds.js";
import { badge, button, card, effectBadge, loaded, notice, select, when } from "./widgets.js";

const EFFECTS = ["read", "speak", "write", "destructive"];
const ASKS = "An assistant asks before its first use, and a yes then lasts.";
const MEANINGS = {
  read: "Every agent may use it without asking.",
  speak: "Every assistant may use it without asking.",
  write: ASKS,
  destructive: ASKS,
};

export const proposals = new Feed((read) => read("proposals"), 5000);

export const newProposals = () => proposals.value?.filter(({ isNew }) => isNew) ?? [];

export const proposalNews = () =>
  newProposals().map(({ id, agent, tool }) =>
    h(
      "p.notice.info",
      { key: id },
      [h("b", agent), " proposes the tool ", h("code", tool), ". "],
      h("a", { href: "#/agents" }, "Read it under Agents"),
    ),
  );

const chosen = {}; // the effect that the owner has picked, by id

async function promote({ id, tool, commandsEffect }, effect) {
  const isLowered = EFFECTS.indexOf(effect) < EFFECTS.indexOf(commandsEffect);
  const warning = `Its commands are ${commandsEffect}, and it would count as ${effect}. ${MEANINGS[effect]}`;
  if (!isLowered || (await dialog(`Lower the effect of ${tool}?`, warning, "Promote all the same")))
    await act("tool_promote", { id, effect }, proposals, approvals);
}

function commandLine({ command, when: choices, effect }) {
  const condition = Object.entries(choices).map(([name, choice]) => `${name} is ${choice}`);
  return h("li", effectBadge(effect), " ", h("code", command), condition.length > 0 && ` if ${condition.join(" and ")}`);
}

function proposalCard(proposal) {
  const { id, tool, agent, at, promoted, description, commands, params, cooldown, commandsEffect, problem } = proposal;
  const effect = proposal.effect ?? chosen[id] ?? commandsEffect;
  const options = EFFECTS.filter((each) => each !== "read" || commandsEffect === "read").map((each) => [each, each]);
  const demote = (discard) => () => act("tool_demote", { id, discard }, proposals, approvals);
  const state = problem ? badge("Not offered", "warn") : promoted ? badge("Promoted", "good") : badge("Does nothing yet");
  return h(
    "article.card.ask.proposal",
    { key: id, "aria-label": `Proposal ${id}` },
    h("h2", h("b", agent), " proposes the tool ", h("code", tool), " ", state),
    h("p.muted.small", "Proposal ", h("code", id), " at ", when(at)),
    h("figure.words", h("figcaption", "Every command that it can run"), h("ul", commands.map(commandLine))),
    h(
      "figure.words",
      h("figcaption", "What other agents would be told, in the agent's own words"),
      h(
        "dl",
        [h("dt", "description"), h("dd", description)],
        Object.entries(params).map(([name, rule]) => [h("dt", `{${name}}`), h("dd", JSON.stringify(rule))]),
        [h("dt", "cooldown"), h("dd", cooldown === "0" ? "none" : cooldown)],
      ),
    ),
    h("p", "Effect: ", effectBadge(effect), " ", MEANINGS[effect]),
    problem && notice("warn", problem),
    h(
      "footer",
      promoted
        ? button("Demote", demote(false), { key: "demote", class: "danger" })
        : [
            button("Promote", () => promote(proposal, effect), { class: "primary", off: Boolean(problem) }),
            select(`Effect of ${tool}`, options, effect, (picked) => change(chosen, { [id]: picked })),
            button("Discard", demote(true), { class: "danger" }),
          ],
    ),
  );
}

export const proposalCards = () =>
  proposals.error
    ? card("Proposed tools", null, loaded(proposals, (all) => all.map(proposalCard)))
    : proposals.value?.map(proposalCard);
