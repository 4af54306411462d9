import { scaleLinear, scaleLog } from "d3-scale";
import { curveStepAfter, line } from "d3-shape";
import type { Tuner } from "../api";
import { formatSeconds } from "../format";
import { select, selectedId } from "../state/selection";

const [width, height] = [300, 190];
const plot = { left: 52, right: width - 8, top: 8, bottom: height - 22 };

/** Slower trials sit on the top edge, so that a few dreadful ones do not flatten the rest. */
const widestRange = 30;

type Point = Tuner["points"][number];

function records(points: Point[]): Point[] {
  let least = Infinity;
  return points.filter(({ seconds }) => seconds < least && (least = seconds));
}

/** Each trial's time against when it ended, and the best so far. */
export function ProgressPlot({ tuner: { points, seconds: now, request } }: { tuner: Tuner }) {
  const bests = records(points);
  const last = bests.at(-1);
  if (!last) return <div class="progress-plot empty faint">No trial has been timed yet.</div>;

  const slowest = points.reduce((most, { seconds }) => Math.max(most, seconds), 0);
  const [low, high] = [last.seconds / 1.08, Math.min(slowest, last.seconds * widestRange) * 1.08];
  const x = scaleLinear([0, Math.max(request.budget, now)], [plot.left, plot.right]);
  const y = scaleLog([low, high], [plot.bottom, plot.top]).clamp(true);
  const levels = [0, 1, 2, 3].map((level) => last.seconds * (high / 1.04 / last.seconds) ** (level / 3));
  const trace = line<Point>(
    ({ at }) => x(at),
    ({ seconds }) => y(seconds),
  ).curve(curveStepAfter);

  return (
    <svg class="progress-plot" viewBox={`0 0 ${width} ${height}`} role="img" aria-label="Best time so far">
      {levels.map((level) => (
        <g transform={`translate(0 ${y(level)})`}>
          <line x1={plot.left} x2={plot.right} />
          <text x={plot.left - 6} dy="0.32em" text-anchor="end">
            {formatSeconds(level)}
          </text>
        </g>
      ))}
      {x.ticks(4).map((tick) => (
        <text x={x(tick)} y={height - 6} text-anchor={x(tick) > plot.right - 12 ? "end" : "middle"}>
          {tick} s
        </text>
      ))}
      <path d={trace([...bests, { ...last, at: Math.max(now, last.at) }]) ?? ""} />
      {points.map((point) => (
        <circle
          class={point.variant === selectedId.value ? "selected" : bests.includes(point) ? "record" : ""}
          cx={x(point.at)}
          cy={y(point.seconds)}
          r={3}
          onClick={() => select(point.variant)}
        >
          <title>{`#${point.variant}: ${formatSeconds(point.seconds)}`}</title>
        </circle>
      ))}
    </svg>
  );
}
