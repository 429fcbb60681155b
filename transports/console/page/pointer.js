// What the owner points at and has pressed, so that news neither moves a control nor appears out of sight.

const CONTROLS = "main :is(button, summary, input, select)";
const ANSWERS = ".ask footer > button:not([aria-disabled])";

/** @type {{ control: Element, card: Element | null, scroll: number } | undefined} */
let pressed;

function notePress({ target }) {
  const control = target.closest(CONTROLS);
  if (control) pressed = { control, card: control.closest("article, .card"), scroll: scrollY };
}

addEventListener("click", notePress, true);
addEventListener("hashchange", () => (pressed = undefined));

/** A slip on an ask's buttons lasts, so they are guarded in every view, and from the owner's earlier answers too. */
export function guardedControl(byOwner, isSteady) {
  const control = matchMedia("(hover: hover)").matches && document.querySelector(`${CONTROLS}:hover`);
  if (!control) return null;
  const isGuarded = control.matches(ANSWERS) ? !byOwner || control !== pressed?.control : !byOwner && !isSteady;
  return isGuarded ? control : null;
}

/** Gives a function that tells whether it has moved since. */
export function watchPlace(control) {
  const { top, left } = control.getBoundingClientRect();
  return () => {
    const now = control.getBoundingClientRect();
    return Math.abs(now.top - top) > 1 || (control.matches(".ask *") && Math.abs(now.left - left) > 1);
  };
}

/** Gives a function that scrolls to a notice which has since come of the last press, unless the owner has scrolled. */
export function watchNotices() {
  const notices = () => [
    ...(pressed?.card?.querySelectorAll(".notice") ?? []),
    ...document.querySelectorAll("main > .stack > .notice"),
  ];
  const known = new Set(notices());
  const isWaiting = pressed?.scroll === scrollY;
  return () => isWaiting && notices().find((each) => !known.has(each))?.scrollIntoView({ block: "nearest" });
}
