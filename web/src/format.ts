// Text as the page prints it. Figures have three significant digits and a unit.

function digits(value: number): string {
  const rounded = Number(value.toPrecision(3));
  return Math.abs(rounded) >= 100 || rounded === 0 ? rounded.toFixed(0) : rounded.toPrecision(3);
}

/** In the largest of the units that leaves at least 1. Each is `base` times the one before. */
function scaled(value: number, base: number, units: string[]): string {
  let unit = 0;
  for (; unit + 1 < units.length && Math.round(value) >= base; unit++) value /= base;
  const number = unit === 0 && Number.isInteger(value) ? String(value) : digits(value);
  return `${number} ${units[unit] ?? ""}`.trimEnd();
}

export function formatSeconds(seconds: number): string {
  return scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);
}

export function formatFlops(perSecond: number): string {
  return scaled(perSecond, 1000, ["FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"]);
}

export function formatBytes(bytes: number): string {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
}

export function formatCount(count: number): string {
  return scaled(count, 1000, ["", "k", "M", "G", "T", "P"]);
}

/** Of a share from 0 to 1. */
export function formatPercent(share: number): string {
  return `${(share * 100).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

export function formatRatio(ratio: number): string {
  return `${ratio < 0.1 ? ratio.toPrecision(2) : ratio < 1 ? ratio.toFixed(2) : digits(ratio)}×`;
}

/** "1 step", "2 steps". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function oneLine(steps: string): string {
  return steps.trim().replaceAll("\n", "; ");
}

/** The compiler's messages often lack a full stop. */
export function sentence(text: string): string {
  return !text || /[.?!]$/.test(text) ? text : `${text}.`;
}
