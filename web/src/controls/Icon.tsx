/** Strokes on a grid of 16 by 16. */
const paths = {
  bolt: "M9 1.5 3 9h4.5L7 14.5 13 7H8.5z",
  check: "m3 8.5 3.2 3.2L13 4.5",
  close: "m4 4 8 8m0-8-8 8",
  columns: "M2 3h12v10H2zm6 0v10",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  edit: "M3 13h2.5L13 5.5 10.5 3 3 10.5z",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  fit: "M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10",
  fold: "M5 2.5 8 5.5l3-3M5 13.5l3-3 3 3M3 8h10",
  help: "M5.5 5.8a2.5 2.5 0 1 1 3.7 2.2C8.4 8.5 8 9 8 10m0 3v.01",
  minus: "M3.5 8h9",
  moon: "M13.5 9.5a5.8 5.8 0 0 1-7-7 5.8 5.8 0 1 0 7 7",
  more: "M3 8h.5M7.75 8h.5m4.25 0h.5",
  play: "M4.5 2.5v11l8.5-5.5z",
  plus: "M3.5 8h9M8 3.5v9",
  repeat: "M13 8a5 5 0 1 1-1.7-3.8L13 5.8m0-3.3v3.3H9.7",
  star: "m8 2 1.8 3.9 4.2.5-3.1 2.9.8 4.2L8 11.4l-3.7 2.1.8-4.2L2 6.4l4.2-.5z",
  stop: "M4 4h8v8H4z",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M8 1.5v1m0 11v1M1.5 8h1m11 0h1M3.4 3.4l.7.7m7.8 7.8.7.7m0-9.2-.7.7m-7.8 7.8-.7.7",
  unfold: "M5 5 8 2l3 3M5 11l3 3 3-3M3 8h10",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
