// The 32 banks of shared memory across, and the passes that a request takes downwards.
import { laneColour, LaneRow, pictureWidth, Wire } from "./LaneRow";
import type { AccessPattern, Banks, Lane } from "./types";

const [bankCount, wordBytes, top, tallest] = [32, 4, 48, 72];
const pitch = pictureWidth / bankCount;

interface Turn {
  lane: Lane;
  word: number;
  pass: number;
  /** A conflict has put it off. */
  isLate: boolean;
}

/** When each word is served: group after group, and within a bank one word after another. */
function turnsOf({ lanes, instruction }: AccessPattern, group: number): Turn[] {
  const turns: Turn[] = [];
  for (const number of new Set(lanes.map(({ lane }) => Math.floor(lane / group)))) {
    const start = Math.max(-1, ...turns.map(({ pass }) => pass)) + 1;
    const served: number[] = [];
    for (const lane of lanes.filter((other) => Math.floor(other.lane / group) === number)) {
      for (
        let word = Math.floor(lane.address / wordBytes);
        word * wordBytes < lane.address + lane.bytes;
        word++
      ) {
        if (instruction !== "atomic" && served.includes(word)) continue;
        const earlier = served.filter((other) => other % bankCount === word % bankCount).length;
        turns.push({ lane, word, pass: start + earlier, isLate: earlier > 0 });
        served.push(word);
      }
    }
  }
  return turns;
}

export function BankPicture({ pattern, banks }: { pattern: AccessPattern; banks: Banks }) {
  const turns = turnsOf(pattern, banks.group);
  const rowHeight = Math.min(tallest / banks.passes, 14);
  const bottom = top + banks.passes * rowHeight;
  const inset = rowHeight > 4 ? 1 : 0.5;
  const crowded = new Set(turns.flatMap(({ word, isLate }) => (isLate ? word % bankCount : [])));
  return (
    <svg
      viewBox={`0 0 ${pictureWidth} ${bottom + 26}`}
      role="img"
      aria-label="The banks that the lanes touch"
    >
      <LaneRow pattern={pattern} />
      {Array.from({ length: bankCount }, (_, bank) => (
        <g class={crowded.has(bank) ? "is-crowded" : ""} transform={`translate(${(bank + 0.5) * pitch},0)`}>
          <rect
            class="insight-bank"
            x={0.5 - pitch / 2}
            y={top - 1}
            width={pitch - 1}
            height={bottom - top + 1}
          />
          <text class="insight-bank-number" y={bottom + 10} text-anchor="middle">
            {bank}
          </text>
        </g>
      ))}
      {pattern.lanes.map((lane) => (
        <Wire
          lane={lane}
          pattern={pattern}
          x={
            ((Math.floor(lane.address / wordBytes) % bankCount) + Math.max(lane.bytes / wordBytes, 1) / 2) *
            pitch
          }
          y={top - 1}
        />
      ))}
      {turns.map(({ lane, word, pass }) => (
        <rect
          x={(word % bankCount) * pitch + 1.5}
          y={top + pass * rowHeight}
          width={pitch - 3}
          height={rowHeight - inset}
          style={{ fill: laneColour(lane, pattern) }}
        />
      ))}
      <text x={pictureWidth / 2} y={bottom + 23} text-anchor="middle">
        a column for each bank, and a row for each pass
      </text>
    </svg>
  );
}
