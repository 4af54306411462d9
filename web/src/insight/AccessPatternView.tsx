import { BankPicture } from "./BankPicture";
import { BoxPicture } from "./BoxPicture";
import { type AccessPlace, patternsAt } from "./places";
import { SectorPicture } from "./SectorPicture";
import type { AccessPattern, AccessPatterns } from "./types";
import { badgeClass, countText } from "./words";

const mostOthersShown = 2;

function Heading({ pattern }: { pattern: AccessPattern }) {
  const { kind, instruction, text, summary } = pattern;
  return (
    <p class="insight-heading">
      <span class="muted">{instruction === "plain" ? kind : `${instruction} ${kind}`}</span>
      <span class="clipped mono">{text}</span>
      <span class={badgeClass(pattern)}>{summary}</span>
    </p>
  );
}

function Picture({ pattern }: { pattern: AccessPattern }) {
  if (pattern.across === "box") return <BoxPicture pattern={pattern} />;
  if (pattern.banks) return <BankPicture pattern={pattern} banks={pattern.banks} />;
  return pattern.sectors && <SectorPicture pattern={pattern} sectorBytes={pattern.sectors.bytes} />;
}

/** "Lanes of a warp, at block 0". */
function whatIsShown({ across, loop, instance }: AccessPattern): string {
  const lanes = {
    warp: "The lanes of a warp",
    vector: "The lanes of a vector",
    iterations: loop ? `Iterations of ${loop}` : "One access",
    box: "One box",
    none: "",
  }[across];
  return instance ? `${lanes}, at ${instance}` : lanes;
}

/** Of the first lanes and the last. */
function elementsOf({ lanes }: AccessPattern): string {
  const all = lanes.map(({ subscripts }) => `[${subscripts.join(",")}]`);
  return (all.length > 4 ? [...all.slice(0, 3), "…", ...all.slice(-1)] : all).join(" ");
}

function Figures({ pattern }: { pattern: AccessPattern }) {
  const { stride, sectors, banks, lanes, count, across } = pattern;
  const figures: [label: string, value: string, best?: number][] = [];
  if (lanes.length > 1) figures.push(["stride", stride === null ? "varies" : stride.toLocaleString("en")]);
  if (lanes[0]) figures.push([across === "box" ? "bytes per row" : "bytes each", String(lanes[0].bytes)]);
  if (sectors && across !== "box")
    figures.push([
      sectors.bytes === 32 ? "sectors per request" : "cache lines",
      String(sectors.touched),
      sectors.fewest,
    ]);
  if (banks) figures.push(["passes", String(banks.passes), banks.fewest]);
  figures.push(["times run", countText(count)]);
  return (
    <dl class="insight-tiles">
      {figures.map(([label, value, best]) => (
        <div>
          <dt>{label}</dt>
          <dd>
            {value}
            {best !== undefined && String(best) !== value && <span class="muted"> best {best}</span>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** `line` is of the generated source, if the place is in that. */
export function AccessPatternView(props: {
  patterns: AccessPatterns;
  place: AccessPlace;
  line?: number | undefined;
}) {
  const [pattern, ...others] = patternsAt(props.patterns, props.place, props.line);
  if (!pattern) {
    return (
      <p class="insight-access muted">
        The generated code has no {props.place.kind} of <span class="mono">{props.place.name}</span> that
        moves data.
      </p>
    );
  }
  const running = others.filter(({ count }) => count.value > 0);
  return (
    <div class="insight-access">
      <Heading pattern={pattern} />
      {pattern.lanes.length > 0 && (
        <>
          <p class="insight-caption clipped">{whatIsShown(pattern)}</p>
          <Picture pattern={pattern} />
          <p class="insight-elements clipped mono">
            {pattern.name}
            {elementsOf(pattern)}
          </p>
          <Figures pattern={pattern} />
        </>
      )}
      <p>{pattern.explanation}</p>
      {running.length > 0 && (
        <div class="insight-others">
          {running.slice(0, mostOthersShown).map((other) => (
            <Heading pattern={other} />
          ))}
          {running.length > mostOthersShown && (
            <p class="muted">and {running.length - mostOthersShown} more</p>
          )}
        </div>
      )}
    </div>
  );
}
