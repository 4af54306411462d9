// Names and figures that several views share.
import { formatBytes, formatCount } from "../format";
import type { AccessPattern, Count, Level, Occupancy } from "./types";

export function levelName(level: Level, isGpu: boolean): string {
  const names = {
    global: isGpu ? "Global memory" : "Larger than L2",
    l2: "Fits L2",
    l1: "Fits L1",
    shared: "Shared memory",
    registers: "Registers",
  };
  return names[level];
}

function withDoubt(count: Count, text: string): string {
  return count.is_exact ? text : `≈ ${text}`;
}

/** In full while that is short. */
export function countText(count: Count): string {
  const isShort = count.value < 1e4;
  return withDoubt(count, isShort ? Math.round(count.value).toLocaleString("en") : formatCount(count.value));
}

export function bytesText(count: Count): string {
  return withDoubt(count, formatBytes(Math.round(count.value)));
}

export function sumOf(counts: Count[]): Count {
  return {
    value: counts.reduce((sum, { value }) => sum + value, 0),
    is_exact: counts.every(({ is_exact }) => is_exact),
  };
}

/** Two or three significant digits: "0.25", "32", "683". */
export function decimalText(value: number): string {
  return value >= 100
    ? Math.round(value).toLocaleString("en")
    : String(Number(value.toPrecision(value < 1 ? 2 : 3)));
}

export function limitsOf({ limits, blocks }: Occupancy): string {
  return limits.flatMap((limit) => (limit.blocks === blocks ? limit.resource : [])).join(" and ");
}

export function badgeClass({ verdict }: AccessPattern): string {
  return `badge ${{ good: "good", fair: "warn", poor: "bad", neutral: "" }[verdict]}`;
}
