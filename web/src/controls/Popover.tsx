import type { ComponentChildren, HTMLAttributes } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const margin = 8;
const gap = 4;
const sideGap = 36;

/** Below the anchor if there is room, else above, else beside it: never over it, and always in the window. */
function place(box: HTMLElement, anchor: DOMRect, prefersSide: boolean): void {
  const { width, height } = box.getBoundingClientRect();
  const [lastLeft, lastTop] = [innerWidth - margin - width, innerHeight - margin - height];
  const fitsRight = anchor.right + sideGap <= lastLeft;
  let left = anchor.left;
  let top = anchor.bottom + gap <= lastTop ? anchor.bottom + gap : anchor.top - gap - height;
  if (top < margin || (prefersSide && fitsRight)) {
    top = Math.min(anchor.top - margin, lastTop);
    left = fitsRight ? anchor.right + sideGap : anchor.left - margin - width;
  }
  box.style.left = `${Math.max(margin, Math.min(left, lastLeft))}px`;
  box.style.top = `${Math.max(margin, top)}px`;
}

interface Props extends HTMLAttributes<HTMLDivElement> {
  anchor: DOMRect;
  /** To leave the lines below the anchor in view. */
  prefersSide?: boolean;
  children: ComponentChildren;
  /** With this it takes the focus, gives it back afterwards, and closes on Escape or a click elsewhere. */
  onDismiss?: () => void;
}

export function Popover({ anchor, prefersSide = false, onDismiss, children, ...attributes }: Props) {
  const ref = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    const box = ref.current;
    if (!box) return undefined;
    place(box, anchor, prefersSide);
    const observer = new ResizeObserver(() => place(box, anchor, prefersSide));
    observer.observe(box);
    return () => observer.disconnect();
  }, [anchor]);

  useLayoutEffect(() => {
    const box = ref.current;
    if (!box || !onDismiss) return undefined;
    const before = document.activeElement;
    box.focus();
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    const dismissFromOutside = ({ target }: Event) => {
      if (!(target instanceof Node && box.contains(target))) onDismiss();
    };
    const dismissOnEscape = (event: KeyboardEvent) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      onDismiss();
    };
    addEventListener("pointerdown", dismissFromOutside, options);
    addEventListener("focusin", dismissFromOutside, options);
    addEventListener("keydown", dismissOnEscape, options);
    return () => {
      listening.abort();
      const hasFocus = box.contains(document.activeElement) || document.activeElement === document.body;
      if (hasFocus && before instanceof HTMLElement) before.focus({ preventScroll: true });
    };
  }, []);

  return (
    <div ref={ref} tabIndex={-1} data-popover {...attributes}>
      {children}
    </div>
  );
}

/** Moves the focus among the elements that match, from the one that has or holds it. One may hold a `data-best`. */
export function moveFocus(within: Element, selector: string, by: number): void {
  const items = [...within.querySelectorAll<HTMLElement>(selector)];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  const next = items.at(at < 0 ? Math.min(by, 0) : (at + by) % items.length);
  (next?.querySelector<HTMLElement>("[data-best]") ?? next)?.focus();
}
