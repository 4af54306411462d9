import type { Signal } from "@preact/signals";

interface Props {
  label: string;
  /** The percentage of the parent that lies on one side: before the splitter, unless `isFromEnd`. */
  share: Signal<number>;
  orientation: "vertical" | "horizontal";
  isFromEnd?: boolean;
}

const least = 12;
const most = 80;

export function Splitter({ label, share, orientation, isFromEnd }: Props) {
  const resize = (percent: number) => (share.value = Math.min(most, Math.max(least, percent)));
  return (
    <div
      class="splitter"
      role="separator"
      tabIndex={0}
      aria-label={label}
      aria-orientation={orientation}
      aria-valuenow={Math.round(share.value)}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX, clientY }) => {
        if (!currentTarget.hasPointerCapture(pointerId) || !currentTarget.parentElement) return;
        const { left, top, width, height } = currentTarget.parentElement.getBoundingClientRect();
        const before = orientation === "vertical" ? (clientX - left) / width : (clientY - top) / height;
        resize(100 * (isFromEnd ? 1 - before : before));
      }}
      onKeyDown={({ key }) => {
        const by = { ArrowLeft: -2, ArrowUp: -2, ArrowRight: 2, ArrowDown: 2 }[key];
        if (by) resize(share.value + (isFromEnd ? -by : by));
      }}
    />
  );
}
