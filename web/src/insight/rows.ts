import { formatBytes, formatPercent } from "../format";
import type { Count, KernelStatistics, Statistics } from "./types";
import { bytesText, countText, decimalText, levelName, limitsOf } from "./words";

export interface StatisticRow {
  group: string;
  label: string;
  text: string;
  value: number | null;
  better?: "low" | "high";
}

type Figure = Omit<StatisticRow, "group">;

function counting(label: string, count: Count, text = countText): Figure {
  return { label, text: text(count), value: count.value };
}

function unlessNull(label: string, value: number | null, text: (value: number) => string): Figure[] {
  return value === null ? [] : [{ label, text: text(value), value }];
}

function lowIsBetter(figure: Figure): Figure {
  return { ...figure, better: "low" };
}

/** All but the occupancy. */
export function kernelFigures(kernel: KernelStatistics): Figure[] {
  return [
    ...(kernel.launches.value === 1 ? [] : [counting("Times launched", kernel.launches)]),
    counting("Blocks", kernel.blocks),
    ...unlessNull("Threads per block", kernel.threads, decimalText),
    ...unlessNull("Shared memory per block", kernel.shared_bytes, formatBytes),
    ...unlessNull("Registers per thread", kernel.registers, String),
    ...(kernel.spilled_bytes ? unlessNull("Local memory per thread", kernel.spilled_bytes, formatBytes) : []),
    lowIsBetter(counting("Barriers per thread", kernel.barriers)),
    ...(kernel.signal_waits.value > 0 ? [counting("Signal waits per thread", kernel.signal_waits)] : []),
    ...unlessNull("Sectors per global load", kernel.load_sectors, decimalText),
    ...unlessNull("Sectors per global store", kernel.store_sectors, decimalText),
    ...unlessNull("Shared passes lost to conflicts", kernel.conflict_share, formatPercent).map(lowIsBetter),
  ];
}

function occupancyFigures({ occupancy }: KernelStatistics): Figure[] {
  return [
    ...unlessNull("Occupancy", occupancy.warps / occupancy.most_warps, formatPercent),
    { label: "Limited by", text: limitsOf(occupancy), value: null },
    ...unlessNull("Waves", occupancy.waves, decimalText),
  ];
}

/** For a table with a column for each variant. The same figure of two variants has one group and label. */
export function statisticRows(statistics: Statistics): StatisticRow[] {
  const { flops, operations, levels, kernels, roofline, is_gpu } = statistics;
  const under = (group: string, figures: Figure[]) => figures.map((figure) => ({ group, ...figure }));
  const traffic = levels.flatMap(({ level, read, written }) =>
    [
      counting(`${levelName(level, is_gpu)}, read`, read, bytesText),
      counting(`${levelName(level, is_gpu)}, written`, written, bytesText),
    ].map((figure) => (level === "global" ? lowIsBetter(figure) : figure)),
  );
  return [
    ...kernels.flatMap((kernel, index) =>
      under(index === 0 ? "Launch" : `Launch ${index + 1}`, [
        ...kernelFigures(kernel),
        ...occupancyFigures(kernel),
      ]),
    ),
    ...under("Operations", [
      lowIsBetter(counting("FLOP in all", flops)),
      ...operations.map(({ name, type, count }) => counting(`${type} ${name}`, count)),
    ]),
    ...under("Bytes asked for", [
      ...traffic,
      {
        label: "FLOP per byte",
        text: decimalText(roofline.intensity),
        value: roofline.intensity,
        better: "high",
      },
    ]),
  ];
}
