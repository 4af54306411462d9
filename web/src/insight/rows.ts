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
    ...(kernel.launches.value === 1 ? [] : [counting("Launches", kernel.launches)]),
    counting("Blocks", kernel.blocks),
    ...unlessNull("Threads a block", kernel.threads, String),
    ...unlessNull("Shared memory a block", kernel.shared_bytes, formatBytes),
    ...unlessNull("Registers a thread", kernel.registers, String),
    ...(kernel.spilled_bytes ? unlessNull("Local memory a thread", kernel.spilled_bytes, formatBytes) : []),
    lowIsBetter(counting("Barriers a thread", kernel.barriers)),
    ...(kernel.signal_waits.value > 0 ? [counting("Signal waits a thread", kernel.signal_waits)] : []),
    ...unlessNull("Sectors a global load", kernel.load_sectors, decimalText),
    ...unlessNull("Sectors a global store", kernel.store_sectors, decimalText),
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
    ...under("Operations", [
      lowIsBetter(counting("FLOP in all", flops)),
      ...operations.map(({ name, type, count }) => counting(`${type} ${name}`, count)),
    ]),
    ...under("Bytes asked for", [
      ...traffic,
      {
        label: "FLOP a byte",
        text: decimalText(roofline.intensity),
        value: roofline.intensity,
        better: "high",
      },
    ]),
    ...kernels.flatMap((kernel, index) =>
      under(index === 0 ? "Kernel" : `Kernel ${index + 1}`, [
        ...kernelFigures(kernel),
        ...occupancyFigures(kernel),
      ]),
    ),
  ];
}
