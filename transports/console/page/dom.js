// Describe elements with `h`, then `patch` them in. An element that stays is reused, so focus, scrolling
// and typing survive a refresh. Every string becomes a text node, with its unseen characters spelled out.

const SVG = "http://www.w3.org/2000/svg";
const UNSEEN = /(?:(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+/u;
// An emoji's own joiners and selectors hide nothing, so it is matched first and passed over.
const EMOJI = String.raw`\p{RGI_Emoji}|\p{Extended_Pictographic}[\uFE0E\uFE0F]`;
const MARKED = new RegExp(`${EMOJI}|(${UNSEEN.source})`, "gv");
const TEXT_ONLY = new Set(["text", "title", "option"]);
const drawn = new WeakMap();

/** `h("li.row.new", { key, onclick }, ...children)`. A child is text, an `h`, a list of them, or nothing. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isProps = children[0]?.constructor === Object && !children[0].tag;
  const { key, ...props } = isProps ? children.shift() : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  return { tag, key, props, children };
}

/** An element that the page always has. */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

export function patch(parent, children) {
  const wanted = [...flatten(children, "", TEXT_ONLY.has(parent.localName))];
  const existing = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.id, node]));
  const nodes = wanted.map((child) => existing.get(child.id) ?? create(child, parent));
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, wanted[index]);
  });
}

/** A child is known by its key, or else by its place, in which nothing also counts. */
function* flatten(child, place, textOnly) {
  if (Array.isArray(child)) {
    for (const [index, each] of child.entries()) yield* flatten(each, `${place}/${index}`, textOnly);
  } else if (child?.tag) {
    yield { ...child, id: `${child.tag} ${child.key === undefined ? place : `=${child.key}`}` };
  } else if (child !== null && child !== undefined && child !== false) {
    for (const [index, part] of parts(String(child)).entries()) {
      const id = `${place} ${index}`;
      if (index % 2 === 0) yield { id, text: part };
      else if (textOnly) yield { id, text: `[${spelled(part)}]` };
      else yield { ...h("mark.unseen", spelled(part)), id };
    }
  }
}

/** What is seen and what is not, in turn. */
function parts(text) {
  const found = [];
  let from = 0;
  for (const { 1: unseen, index } of UNSEEN.test(text) ? text.matchAll(MARKED) : []) {
    if (!unseen) continue;
    found.push(text.slice(from, index), unseen);
    from = index + unseen.length;
  }
  return [...found, text.slice(from)];
}

function spelled(characters) {
  const hex = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return [...characters].map((character) => `U+${hex(character)}`).join(" ");
}

function create({ tag }, parent) {
  if (!tag) return document.createTextNode("");
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, child) {
  const before = drawn.get(node)?.props ?? {};
  drawn.set(node, child);
  if (!child.tag) {
    if (node.data !== child.text) node.data = child.text;
    return;
  }
  for (const name of Object.keys({ ...before, ...child.props })) {
    const value = child.props[name] ?? null;
    if (name.startsWith("on")) node[name] = value;
    else if (name === ".value") {
      if (node.value !== value) node.value = value; // what a field holds now
    } else if (value === null) node.removeAttribute(name);
    else if (value !== before[name]) node.setAttribute(name, value);
  }
  patch(node, child.children);
}
