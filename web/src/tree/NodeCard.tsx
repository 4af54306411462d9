import { Letter } from "../compare/Letter";
import { Icon } from "../controls/Icon";
import { counted } from "../format";
import { figuresOf, statusHere } from "../state/outcomes";
import { edgeOf, resultOf, titleOf } from "../state/study";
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

function EdgeLabel({ node: { variant, folded } }: { node: Node }) {
  if (variant.parent === null) return null;
  if (!folded.length) {
    const isLong = !variant.knobs && variant.steps.length > 2;
    return (
      <span class="edge-label">
        {isLong && `${variant.steps.length} steps: `}
        {edgeOf(variant)}
      </span>
    );
  }
  const steps = [...folded, variant].reduce((sum, link) => sum + Math.max(1, link.steps.length), 0);
  return (
    <button type="button" class="edge-label" tabIndex={-1} onClick={() => setFolded(folded, false)}>
      <Icon name="unfold" />
      {counted(steps, "step")}
    </button>
  );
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
  const result = resultOf(variant);
  const { time, flops, peak, peer } = figuresOf(result);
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
          <span class="clipped">{result?.reason}</span>
        )}
      </div>
    </div>
  );
}
