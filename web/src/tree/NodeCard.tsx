import type { Variant } from "../api";
import { Letter } from "../compare/Letter";
import { Icon } from "../controls/Icon";
import { counted } from "../format";
import { figuresOf, statusHere } from "../state/outcomes";
import { bench, edgeOf, isSimulated, resultOf, titleOf } from "../state/study";
import { speedColour } from "./colours";
import { card, type Node } from "./layout";
import { setFolded } from "./shown";

export function describe({ variant, folded }: Node): string {
  const { time, flops, peak, peer } = figuresOf(resultOf(variant));
  const figures = [time, flops, peak && `${peak} of peak`, peer && `${peer} the library's speed`];
  const state = figures.filter(Boolean).join(", ") || statusHere(variant).text;
  const edges = [...folded, variant].map(edgeOf).join("\n").replaceAll("; ", "\n");
  return `${titleOf(variant)}: ${state}\n${edges}`.trimEnd();
}

/** What the edge above it says. */
export function labelOf({ variant, folded }: Node): string {
  const steps = [...folded, variant].reduce((sum, link) => sum + Math.max(1, link.steps.length), 0);
  if (folded.length) return counted(steps, "step");
  return steps > 2 && !variant.knobs ? `${steps} steps: ${edgeOf(variant)}` : edgeOf(variant);
}

function EdgeLabel({ node }: { node: Node }) {
  if (!node.parent) return null;
  if (!node.folded.length) return <span class="edge-label">{labelOf(node)}</span>;
  return (
    <button type="button" class="edge-label" tabIndex={-1} onClick={() => setFolded(node.folded, false)}>
      <Icon name="unfold" />
      {labelOf(node)}
    </button>
  );
}

/** For a variant that has no time here. */
function remarkOn(variant: Variant): string {
  const result = resultOf(variant);
  if (result) return result.reason || (isSimulated.value ? "in the simulator" : "");
  const elsewhere = variant.results.findLast(({ seconds }) => seconds !== null);
  const setting = bench.value?.settings.find(({ id }) => id === elsewhere?.setting);
  return setting ? `was ${figuresOf(elsewhere).time ?? ""} on ${setting.device}` : "";
}

interface Props {
  node: Node;
  isSelected: boolean;
  isBest: boolean;
  isOnBestPath: boolean;
  /** Its place in the comparison, or -1. */
  comparedAs: number;
}

export function NodeCard({ node, isSelected, isBest, isOnBestPath, comparedAs }: Props) {
  const { variant, x, y, level, isDimmed } = node;
  const { time, flops, peak, peer } = figuresOf(resultOf(variant));
  const status = statusHere(variant);
  const classes = [
    "node",
    isDimmed && "dimmed",
    variant.deleted && "deleted",
    isOnBestPath && "on-best-path",
  ];
  return (
    <div
      id={`variant-${variant.id}`}
      class={classes.filter(Boolean).join(" ")}
      role="treeitem"
      aria-level={level}
      aria-selected={isSelected}
      title={describe(node)}
      data-id={variant.id}
      style={{ left: x - card.width / 2, top: y, ...card, "--speed": speedColour(variant) }}
    >
      <EdgeLabel node={node} />
      <div class="node-line">
        {comparedAs >= 0 && <Letter index={comparedAs} />}
        <span class="node-title clipped">{titleOf(variant)}</span>
        {isBest && <span class="best-mark">best</span>}
        {time ? (
          <strong>{time}</strong>
        ) : (
          <span class={`node-status ${status.tone}-text`}>{status.text}</span>
        )}
      </div>
      <div class="node-line node-figures">
        {time ? (
          [flops, peak, peer].map((figure) => figure && <span>{figure}</span>)
        ) : (
          <span class="clipped">{remarkOn(variant)}</span>
        )}
      </div>
    </div>
  );
}
