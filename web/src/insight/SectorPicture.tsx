// The sectors or cache lines that a request touches, in the order of memory, with the bytes that it uses.
import { laneColour, LaneRow, pictureWidth, Wire } from "./LaneRow";
import type { AccessPattern, Lane } from "./types";

const [top, sectorHeight] = [62, 22];

/** The numbers of the sectors that a lane touches. */
function sectorsOf({ address, bytes }: Lane, sectorBytes: number): number[] {
  const first = Math.floor(address / sectorBytes);
  return Array.from({ length: Math.ceil((address + bytes) / sectorBytes) - first }, (_, i) => first + i);
}

export function SectorPicture({ pattern, sectorBytes }: { pattern: AccessPattern; sectorBytes: number }) {
  const touched = [...new Set(pattern.lanes.flatMap((lane) => sectorsOf(lane, sectorBytes)))].sort(
    (a, b) => a - b,
  );
  const followsGap = (sector: number, index: number) => index > 0 && sector - 1 !== touched[index - 1];
  const gaps = touched.filter(followsGap).length;
  const gap = Math.min(16, (0.2 * pictureWidth) / Math.max(gaps, 1));
  const pitch = Math.min((pictureWidth - gaps * gap) / touched.length, 208);

  const lefts = new Map<number, number>();
  let left = (pictureWidth - gaps * gap - touched.length * pitch) / 2 - pitch;
  touched.forEach((sector, index) =>
    lefts.set(sector, (left += pitch + (followsGap(sector, index) ? gap : 0))),
  );
  const scale = pitch / sectorBytes;
  const leftOf = ({ address }: Lane) => {
    const sector = Math.floor(address / sectorBytes);
    return (lefts.get(sector) ?? 0) + (address - sector * sectorBytes) * scale;
  };
  const unit = sectorBytes === 32 ? "sectors" : "cache lines";

  return (
    <svg
      viewBox={`0 0 ${pictureWidth} ${top + sectorHeight + 16}`}
      role="img"
      aria-label={`The ${unit} that the lanes touch`}
    >
      <LaneRow pattern={pattern} />
      {touched.map((sector, index) => (
        <g transform={`translate(${lefts.get(sector) ?? 0},${top})`}>
          <rect class="insight-sector" width={pitch} height={sectorHeight} />
          {followsGap(sector, index) && gap > 10 && (
            <text x={-gap / 2} y={14} text-anchor="middle">
              ···
            </text>
          )}
        </g>
      ))}
      {pattern.lanes.map((lane) => {
        const used = lane.bytes * scale;
        const inset = used > 6 ? 1 : 0;
        return (
          <>
            <Wire lane={lane} pattern={pattern} x={leftOf(lane) + used / 2} y={top} />
            <rect
              x={leftOf(lane) + inset}
              y={top + 2}
              width={Math.max(used - 2 * inset, 2)}
              height={sectorHeight - 4}
              style={{ fill: laneColour(lane, pattern) }}
            />
          </>
        );
      })}
      <text x={pictureWidth / 2} y={top + sectorHeight + 13} text-anchor="middle">
        {unit} of {sectorBytes} bytes; the grey part is moved but not used
      </text>
    </svg>
  );
}
