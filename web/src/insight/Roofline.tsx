import { scaleLog } from "d3-scale";
import { formatCount, formatFlops } from "../format";
import type { Ceiling, Ceilings, Statistics } from "./types";
import { decimalText } from "./words";

export interface RooflineVariant {
  id: number;
  label: string;
  statistics: Statistics;
  seconds: number | null;
  color?: string;
}

const [width, height] = [300, 190];
const plot = { left: 36, right: width - 13, top: 8, bottom: height - 32 };

/** The most FLOP/s that the ceilings allow at a variant's intensity. */
function roofOver({ roofline }: Statistics, ceilings: Ceilings): number {
  const flat = (roofline.uses_tensor_cores ? ceilings.tensor_flops : null) ?? ceilings.flops;
  return Math.min(flat.value, roofline.intensity * ceilings.bytes_per_second.value);
}

/** An axis that holds the values, with this factor to spare, and its powers of ten. */
function axisFor(values: number[], spare: number, range: [number, number]) {
  const [low, high] = [Math.min(...values) / spare, Math.max(...values) * spare];
  const first = Math.ceil(Math.log10(low));
  const ticks = Array.from({ length: Math.floor(Math.log10(high)) - first + 1 }, (_, i) => 10 ** (first + i));
  return { low, high, ticks, at: scaleLog([low, high], range) };
}

type Axis = ReturnType<typeof axisFor>;

function Grid({ x, y }: { x: Axis; y: Axis }) {
  return (
    <g class="insight-grid">
      {x.ticks.map((tick) => (
        <>
          <line x1={x.at(tick)} x2={x.at(tick)} y1={plot.top} y2={plot.bottom} />
          <text x={x.at(tick)} y={plot.bottom + 13} text-anchor="middle">
            {decimalText(tick)}
          </text>
        </>
      ))}
      {y.ticks.map((tick) => (
        <>
          <line x1={plot.left} x2={plot.right} y1={y.at(tick)} y2={y.at(tick)} />
          <text x={plot.left - 5} y={y.at(tick) + 3} text-anchor="end">
            {formatCount(tick).replace(/\.0+/, "")}
          </text>
        </>
      ))}
      <text x={(plot.left + plot.right) / 2} y={height - 4} text-anchor="middle">
        FLOP/s against FLOP per byte asked for
      </text>
    </g>
  );
}

function Roofs({
  x,
  y,
  bandwidth,
  flats,
}: {
  x: Axis;
  y: Axis;
  bandwidth: number;
  flats: [string, Ceiling][];
}) {
  const top = Math.max(...flats.map(([, flat]) => flat.value));
  const start = Math.max(x.low, y.low / bandwidth);
  const [x1, y1, x2, y2] = [x.at(start), y.at(start * bandwidth), x.at(top / bandwidth), y.at(top)];
  const angle = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  const outline = `M${x1},${y1}L${x2},${y2}H${plot.right}`;
  return (
    <g class="insight-roofs">
      <path class="insight-attic" d={`${outline}V${plot.bottom}H${x1}Z`} />
      <path d={outline} />
      <text
        transform={`translate(${(x1 + x2) / 2},${(y1 + y2) / 2}) rotate(${angle})`}
        y={12}
        text-anchor="middle"
      >
        {formatCount(bandwidth)}B/s
      </text>
      {flats.map(([name, { value }]) => (
        <>
          {value < top && (
            <path class="is-lower" d={`M${x.at(value / bandwidth)},${y.at(value)}H${plot.right}`} />
          )}
          <text x={plot.right} y={y.at(value) + (value < top ? 12 : -5)} text-anchor="end">
            {name} {formatFlops(value)}
          </text>
        </>
      ))}
    </g>
  );
}

function sourcesOf(ceilings: Ceilings | null, showsTensorCores: boolean): string {
  if (!ceilings) return "This machine's peaks are not known, so there is no roof.";
  if (ceilings.flops.data_sheet) return `The roofs are from the data sheet of ${ceilings.flops.data_sheet}.`;
  const sheet = showsTensorCores ? ceilings.tensor_flops?.data_sheet : undefined;
  return `The roofs were measured here${sheet ? `, but the tensor cores' is from the data sheet of ${sheet}` : ""}.`;
}

export function Roofline({ points, onPick }: { points: RooflineVariant[]; onPick?: (id: number) => void }) {
  const first = points[0]?.statistics;
  if (!first || first.roofline.best_intensity === 0)
    return (
      <p class="muted">The kernel has no floating-point operations, so it has no place on a roofline.</p>
    );
  const { ceilings, best_intensity } = first.roofline;

  const dots = points.flatMap((point) => {
    const { intensity } = point.statistics.roofline;
    const roof = ceilings && roofOver(point.statistics, ceilings);
    const rate = point.seconds ? point.statistics.roofline.operations / point.seconds : roof;
    return rate && intensity > 0
      ? [{ ...point, intensity, rate, isAboveRoof: roof !== null && rate > 1.1 * roof }]
      : [];
  });
  if (dots.length === 0)
    return <p class="muted">There is no time yet, and this machine's peaks are not known.</p>;

  const tensor = points.some(({ statistics }) => statistics.roofline.uses_tensor_cores)
    ? ceilings?.tensor_flops
    : null;
  const flats: [string, Ceiling][] = ceilings ? [["", ceilings.flops]] : [];
  if (tensor) flats.push(["tensor cores", tensor]);
  const bandwidth = ceilings?.bytes_per_second.value ?? 1;
  const peaks = flats.map(([, { value }]) => value);
  const intensities = [
    best_intensity,
    ...dots.map(({ intensity }) => intensity),
    ...peaks.map((peak) => peak / bandwidth),
  ];
  const x = axisFor([...intensities, Math.min(...intensities) / 4], 3, [plot.left, plot.right]);
  const rates = [...dots.map(({ rate }) => rate), ...peaks];
  const y = axisFor([...rates, Math.max(...rates) / 30], 2.5, [plot.bottom, plot.top]);

  return (
    <figure class="insight-roofline">
      <svg viewBox={`0 0 ${width} ${height}`} role="img" aria-label="Roofline">
        <Grid x={x} y={y} />
        {ceilings && <Roofs x={x} y={y} bandwidth={bandwidth} flats={flats} />}
        <g class="insight-best" transform={`translate(${x.at(best_intensity)},${plot.bottom})`}>
          <line y2={y.at(peaks.length ? Math.max(...peaks) : y.high) - plot.bottom} />
          <text
            x={x.at(best_intensity) > width / 2 ? -4 : 4}
            y={-5}
            text-anchor={x.at(best_intensity) > width / 2 ? "end" : "start"}
          >
            each argument once
          </text>
        </g>
        {dots.map(({ id, label, color, seconds, intensity, rate }) => (
          <g
            class={`insight-dot ${seconds ? "" : "is-untimed"} ${onPick ? "is-pickable" : ""}`}
            style={{ color: color ?? "var(--accent)" }}
            transform={`translate(${x.at(intensity)},${y.at(rate)})`}
            onClick={() => onPick?.(id)}
          >
            <title>{`${label}: ${seconds ? "" : "not timed; the roof is "}${formatFlops(rate)} at ${decimalText(intensity)} FLOP per byte`}</title>
            <circle r={points.length > 1 ? 7.5 : 5} />
            {points.length > 1 && (
              <text y={3.3} text-anchor="middle">
                {label.slice(0, 2)}
              </text>
            )}
          </g>
        ))}
      </svg>
      <figcaption class="insight-caption">
        {sourcesOf(ceilings, Boolean(tensor))}
        {dots.some(({ seconds }) => !seconds) && " A hollow point has no time, and is drawn on the roof."}
        {dots.some(({ isAboveRoof }) => isAboveRoof) &&
          " A point above the slope gets its bytes from the caches."}
      </figcaption>
    </figure>
  );
}
