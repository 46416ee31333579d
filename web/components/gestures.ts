export interface GestureTarget {
  pan(x: number, y: number): void;
  zoom(factor: number, x: number, y: number): void;
  tap(x: number, y: number): void;
  /** False leaves the plain wheel to scroll the page around. */
  takesWheel(): boolean;
}

const TAP_SLOP = 5;

/** Turns dragging, pinching and the wheel into calls, in pixels from the element's corner. */
export function listenForGestures(element: HTMLElement, target: GestureTarget): void {
  const pointers = new Map<number, [number, number]>();
  let travel = 0;
  const place = (event: MouseEvent): [number, number] => {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    travel = pointers.size === 0 ? 0 : Infinity;
    pointers.set(event.pointerId, place(event));
  });
  element.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const [x, y] = place(event);
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    pointers.set(event.pointerId, [x, y]);
    travel += Math.hypot(x - last[0], y - last[1]);
    if (!other) return target.pan(last[0] - x, last[1] - y);
    const spread = (from: number[]) => Math.max(1, Math.hypot(from[0] - other[0], from[1] - other[1]));
    target.zoom(spread([x, y]) / spread(last), ...other);
  });
  element.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travel < TAP_SLOP) target.tap(...place(event));
  });
  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  const onWheel = (event: WheelEvent) => {
    // A pinch on a touchpad arrives as the wheel with Ctrl.
    if (event.ctrlKey || event.metaKey)
      target.zoom(2 ** (-Math.max(-40, Math.min(40, event.deltaY)) / 100), ...place(event));
    else if (target.takesWheel()) target.pan(event.deltaX, event.deltaY);
    else return;
    event.preventDefault();
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}
