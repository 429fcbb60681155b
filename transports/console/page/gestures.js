// Dragging, pinching, the wheel and the keyboard, as calls of `pan` and `zoom`.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 2, "=": 2, "-": 0.5 };

const pointers = new Map();

/**
 * Properties for an element. `pan(right, down)` is in pixels. `zoom(factor, right, down)` keeps that point,
 * counted from the element's middle, where it is.
 */
export function gestures(pan, zoom) {
  const release = ({ pointerId }) => void pointers.delete(pointerId);
  function zoomAt(element, factor, { clientX, clientY }) {
    const { left, top, width, height } = element.getBoundingClientRect();
    zoom(factor, clientX - left - width / 2, clientY - top - height / 2);
  }
  return {
    tabindex: 0,
    onpointerdown(event) {
      if (event.button !== 0) return;
      if (event.isPrimary) pointers.clear();
      event.currentTarget.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
    },
    onpointermove(event) {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      pointers.set(event.pointerId, event);
      const other = [...pointers.values()].find((each) => each !== event);
      const gap = ({ clientX, clientY }) => Math.hypot(clientX - other.clientX, clientY - other.clientY) || 1;
      if (other) zoomAt(event.currentTarget, gap(event) / gap(before), other);
      else pan(before.clientX - event.clientX, before.clientY - event.clientY);
    },
    onpointerup: release,
    onpointercancel: release,
    onwheel(event) {
      event.preventDefault();
      zoomAt(event.currentTarget, 2 ** (-event.deltaY / (event.deltaMode ? 12 : 400)), event);
    },
    onkeydown(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return; // the browser's own
      if (event.key in ARROWS) pan(...ARROWS[event.key].map((way) => 80 * way));
      else if (event.key in ZOOMS) zoom(ZOOMS[event.key], 0, 0);
      else return;
      event.preventDefault();
    },
  };
}
