import { counted, formatBytes, formatPercent } from "../format";
import { Meter } from "./Meter";
import { kernelFigures } from "./rows";
import type { KernelStatistics, Occupancy, Statistics } from "./types";
import { bytesText, countText, decimalText, levelName, limitsOf, sumOf } from "./words";

function Operations({ statistics: { operations, flops, work } }: { statistics: Statistics }) {
  if (operations.length === 0) return <p class="muted">None: it only moves data.</p>;
  const total = sumOf(operations.map(({ count }) => count)).value;
  return (
    <table class="figures" aria-label="Operations">
      <tbody>
        {operations.map(({ name, type, count }) => (
          <tr>
            <td>
              <span class="insight-type mono">{type}</span> {name}
            </td>
            <td class="insight-meter-cell">
              <Meter share={count.value / total} />
            </td>
            <td>{countText(count)}</td>
          </tr>
        ))}
        <tr class="insight-total">
          <td colSpan={2}>FLOP in all</td>
          <td>{countText(flops)}</td>
        </tr>
        <tr class="muted">
          <td colSpan={2}>in the kernel as written</td>
          <td>{countText(work.operations)}</td>
        </tr>
      </tbody>
    </table>
  );
}

function Traffic({ statistics: { levels, arrays, work, is_gpu } }: { statistics: Statistics }) {
  return (
    <table class="figures insight-traffic" aria-label="Bytes asked for">
      <thead>
        <tr>
          <td />
          <th scope="col">read</th>
          <th scope="col">written</th>
        </tr>
      </thead>
      {levels.map(({ level, read, written }) => (
        <tbody>
          <tr class="insight-total">
            <td>{levelName(level, is_gpu)}</td>
            <td>{bytesText(read)}</td>
            <td>{bytesText(written)}</td>
          </tr>
          {arrays
            .filter((array) => array.level === level && level !== "registers")
            .map((array) => (
              <tr class="insight-array muted">
                <td title={`${array.name} holds ${formatBytes(array.bytes)}`}>
                  <span class="mono">{array.name}</span>
                </td>
                <td>{array.read.value > 0 && bytesText(array.read)}</td>
                <td>{array.written.value > 0 && bytesText(array.written)}</td>
              </tr>
            ))}
        </tbody>
      ))}
      <tfoot>
        <tr class="insight-total muted">
          <td colSpan={2}>If each argument moved once</td>
          <td>{bytesText(work.bytes)}</td>
        </tr>
      </tfoot>
    </table>
  );
}

function OccupancyView({ occupancy, isUpperBound }: { occupancy: Occupancy; isUpperBound: boolean }) {
  const { warps, most_warps, blocks, limits, waves } = occupancy;
  const mostBlocks = Math.max(...limits.map((limit) => limit.blocks), 1);
  return (
    <div class="insight-occupancy">
      <p>
        <strong>
          {isUpperBound && "At most "}
          {formatPercent(warps / most_warps)} occupancy
        </strong>
        <span class="muted">
          {warps} of {most_warps} warps
        </span>
      </p>
      <div class="insight-warps" aria-hidden="true">
        {Array.from({ length: most_warps }, (_, warp) => (
          <span class={warp < warps ? "is-resident" : ""} />
        ))}
      </div>
      <table class="figures" aria-label="Blocks that each resource has room for">
        <tbody>
          {limits.map((limit) => (
            <tr class={limit.blocks === blocks ? "" : "muted"}>
              <td>{limit.resource === "blocks" ? "block slots" : limit.resource}</td>
              <td class="insight-meter-cell">
                <Meter share={limit.blocks / mostBlocks} isStressed={limit.blocks === blocks} />
              </td>
              <td>{counted(limit.blocks, "block")}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <p class="insight-caption">
        Limited by {limitsOf(occupancy)}. The grid is {decimalText(waves)} times what the device holds at
        once.
      </p>
    </div>
  );
}

function KernelView({ kernel, title }: { kernel: KernelStatistics; title: string }) {
  return (
    <>
      <h3 title={kernel.name}>{title}</h3>
      <table class="figures" aria-label={title}>
        <tbody>
          {kernelFigures(kernel).map(({ label, text }) => (
            <tr>
              <td>{label}</td>
              <td>{text}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <OccupancyView occupancy={kernel.occupancy} isUpperBound={kernel.registers === null} />
    </>
  );
}

export function StatisticsView({ statistics }: { statistics: Statistics }) {
  const { kernels, notes } = statistics;
  return (
    <section class="insight-statistics">
      {kernels.map((kernel, index) => (
        <KernelView
          kernel={kernel}
          title={kernels.length > 1 ? `Launch ${index + 1} of ${kernels.length}` : "Launch"}
        />
      ))}
      <h3>Operations</h3>
      <Operations statistics={statistics} />
      <h3>Bytes asked for</h3>
      <Traffic statistics={statistics} />
      <p class="insight-caption">Counts are of the generated source, and exact unless marked ≈.</p>
      {notes.map((note) => (
        <p class="note">{note}</p>
      ))}
    </section>
  );
}
