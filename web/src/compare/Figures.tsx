import type { Id, Result, Variant } from "../api";
import { failureOf, send } from "../client";
import { Icon } from "../controls/Icon";
import { Waiting } from "../controls/States";
import { Roofline, statisticRows } from "../insight";
import type { Statistics } from "../insight/types";
import { figuresOf, statusHere } from "../state/outcomes";
import { useRemote } from "../state/remote";
import { select } from "../state/selection";
import { edgeOf, isSimulated, resultOf, secondsOf, titleOf } from "../state/study";
import { Letter, letterOf, seriesColour } from "./Letter";

type Cell = ReturnType<typeof statisticRows>[number];

function timingCells(variant: Variant): Cell[] {
  const result = resultOf(variant);
  const { time, flops, peak, peer } = figuresOf(result);
  const cell = (label: string, text: string | undefined, field: keyof Result): Cell[] =>
    text
      ? [
          {
            group: "Measured",
            label,
            text,
            value: Number(result?.[field]) || null,
            better: field === "seconds" ? "low" : "high",
          },
        ]
      : [];
  return [
    ...cell(isSimulated.value ? "Outcome" : "Time", time ?? statusHere(variant).text, "seconds"),
    ...cell("Rate", flops, "flops"),
    ...cell("Share of peak", peak, "share_of_peak"),
    ...cell("Ratio to the library", peer, "peer_ratio"),
  ];
}

/** By group and label, a cell or a gap for each column. */
function tabulate(columns: Cell[][]): Map<string, Map<string, (Cell | undefined)[]>> {
  const groups = new Map<string, Map<string, (Cell | undefined)[]>>();
  columns.forEach((cells, column) => {
    for (const cell of cells) {
      const rows = groups.get(cell.group) ?? new Map<string, (Cell | undefined)[]>();
      const row = rows.get(cell.label) ?? columns.map(() => undefined);
      groups.set(cell.group, rows.set(cell.label, row.with(column, cell)));
    }
  });
  return groups;
}

const areAlike = (row: (Cell | undefined)[]) => row.every((cell) => cell?.text === row[0]?.text);

function isBest(cell: Cell | undefined, row: (Cell | undefined)[]): boolean {
  if (!cell?.better || areAlike(row)) return false;
  const values = row.flatMap((other) => other?.value ?? []);
  return values.length > 1 && cell.value === (cell.better === "low" ? Math.min : Math.max)(...values);
}

/** One after another, since a browser has few connections. A text stands for a failure. */
async function fetchStatistics(ids: Id[], signal: AbortSignal): Promise<(Statistics | string)[]> {
  const all: (Statistics | string)[] = [];
  for (const id of ids) {
    const request = send("GET api/variants/:id/statistics", { id, signal });
    all.push(await request.catch((error: unknown) => failureOf(error).error));
    signal.throwIfAborted();
  }
  return all;
}

export function Figures({ compared, onRemove }: { compared: Variant[]; onRemove?: (id: Id) => void }) {
  const ids = compared.map(({ id }) => id);
  const shares = compared.map((variant) => resultOf(variant)?.share_of_peak); // they change with the roofs
  const { value } = useRemote(
    `statistics of ${ids.join()} at ${shares.join()}`,
    (signal) => fetchStatistics(ids, signal),
    150,
  );
  const columns = compared.map((variant, index) => {
    const statistics = value?.[index];
    return [...timingCells(variant), ...(typeof statistics === "object" ? statisticRows(statistics) : [])];
  });
  const points = compared.flatMap((variant, index) => {
    const statistics = value?.[index];
    const point = {
      id: variant.id,
      label: letterOf(index),
      seconds: secondsOf(variant),
      color: seriesColour(index),
    };
    return typeof statistics === "object" ? [{ ...point, statistics }] : [];
  });

  return (
    <div class="compared-figures">
      <div class="scrolls grow">
        <table class="grid" aria-label="Compared variants">
          <thead>
            <tr>
              <td />
              {compared.map((variant, index) => (
                <th scope="col">
                  <div class="row">
                    <Letter index={index} />
                    <button type="button" class="link" onClick={() => select(variant.id)}>
                      <span class="clipped">{titleOf(variant)}</span>
                    </button>
                    {onRemove && (
                      <button
                        type="button"
                        class="icon-only"
                        aria-label={`Remove ${titleOf(variant)}`}
                        onClick={() => onRemove(variant.id)}
                      >
                        <Icon name="close" />
                      </button>
                    )}
                  </div>
                  <code class="muted clipped" title={edgeOf(variant)}>
                    {edgeOf(variant) || "no steps"}
                  </code>
                </th>
              ))}
            </tr>
          </thead>
          {[...tabulate(columns)].map(([group, rows]) => (
            <tbody>
              <tr class="group">
                <th scope="rowgroup" colSpan={compared.length + 1}>
                  {group}
                </th>
              </tr>
              {[...rows].map(([label, row]) => (
                <tr class={areAlike(row) ? "faint" : ""}>
                  <th scope="row">{label}</th>
                  {row.map((cell) => (
                    <td class={isBest(cell, row) ? "is-best" : ""}>{cell?.text ?? "–"}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          ))}
        </table>
        {value?.map(
          (failure, index) =>
            typeof failure === "string" && <p class="note warn">{`${letterOf(index)}: ${failure}`}</p>,
        )}
      </div>
      <aside class="scrolls">
        <h3>Roofline</h3>
        {!value && <Waiting>Counting operations and bytes…</Waiting>}
        {points.length > 0 && <Roofline points={points} onPick={select} />}
      </aside>
    </div>
  );
}
