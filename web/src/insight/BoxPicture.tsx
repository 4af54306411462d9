// The rows of an array that one tensor copy moves.
import { formatBytes } from "../format";
import { laneColour, pictureWidth } from "./LaneRow";
import type { AccessPattern } from "./types";

const [tallest, margin] = [72, 4];

export function BoxPicture({ pattern }: { pattern: AccessPattern }) {
  const rowBytes = (pattern.shape.at(-1) ?? 1) * pattern.element_bytes;
  const movedBytes = pattern.lanes[0]?.bytes ?? 0;
  const rowHeight = Math.min(tallest / pattern.lane_count, 10);
  const bottom = pattern.lane_count * rowHeight + 2 * margin;
  const share = Math.min(Math.max(movedBytes / rowBytes, 0.08), 1);
  return (
    <svg viewBox={`0 0 ${pictureWidth} ${bottom + 16}`} role="img" aria-label="The rows of the box">
      <rect class="insight-sector" x={0.5} y={0.5} width={pictureWidth - 1} height={bottom} />
      {pattern.lanes.map((row) => (
        <rect
          x={margin}
          y={margin + row.lane * rowHeight}
          width={share * (pictureWidth - 2 * margin)}
          height={0.75 * rowHeight}
          style={{ fill: laneColour(row, pattern) }}
        />
      ))}
      <text x={pictureWidth / 2} y={bottom + 13} text-anchor="middle">
        its first rows: {formatBytes(movedBytes)} of the array's {formatBytes(rowBytes)} in each
      </text>
    </svg>
  );
}
