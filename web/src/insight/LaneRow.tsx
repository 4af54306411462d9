// What the pictures of a request share: its lanes along the top, each with a colour of its own.
import type { AccessPattern, Lane } from "./types";

export const pictureWidth = 416;
export const laneRowBottom = 15;

export function laneColour({ lane }: Lane, { lane_count }: AccessPattern): string {
  const share = Math.round((100 * lane) / Math.max(lane_count - 1, 1));
  return `color-mix(in oklch, var(--series-3) ${100 - share}%, var(--series-4))`;
}

function pitchOf({ lane_count }: AccessPattern): number {
  return Math.min(pictureWidth / lane_count, 26);
}

export function laneCentre(lane: number, pattern: AccessPattern): number {
  return pictureWidth / 2 + (lane + 0.5 - pattern.lane_count / 2) * pitchOf(pattern);
}

/** From a lane down to what it touches. */
export function Wire({ lane, pattern, x, y }: { lane: Lane; pattern: AccessPattern; x: number; y: number }) {
  const [from, middle] = [laneCentre(lane.lane, pattern), (laneRowBottom + y) / 2];
  return (
    <path
      class="insight-wire"
      style={{ stroke: laneColour(lane, pattern) }}
      d={`M${from},${laneRowBottom}C${from},${middle} ${x},${middle} ${x},${y}`}
    />
  );
}

export function LaneRow({ pattern }: { pattern: AccessPattern }) {
  const pitch = pitchOf(pattern);
  return (
    <g class="insight-lanes">
      {Array.from({ length: pattern.lane_count }, (_, number) => {
        const lane = pattern.lanes.find((active) => active.lane === number);
        return (
          <g class={lane ? "" : "is-idle"} transform={`translate(${laneCentre(number, pattern)},0)`}>
            <rect
              x={0.5 - pitch / 2}
              width={pitch - 1}
              height={laneRowBottom}
              rx={2}
              style={lane && { fill: laneColour(lane, pattern) }}
            />
            {pitch > 10 && (
              <text y={10.5} text-anchor="middle">
                {number}
              </text>
            )}
          </g>
        );
      })}
    </g>
  );
}
