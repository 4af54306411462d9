// Where each variant goes. The tree grows downwards. A tuner gives one variant hundreds of childless children,
// which side by side would be wider than any screen, so those are stacked in columns beside a rail.
import { hierarchy, tree } from "d3-hierarchy";
import type { Id, Variant } from "../api";

export const card = { width: 172, height: 40 };
export const pitch = { x: 188, y: 76 };

const mostLeavesAbreast = 3;

export interface Node {
  variant: Variant;
  parent: Node | undefined;
  /** The variants between the parent and this one, which are drawn as one edge. */
  folded: Variant[];
  level: number;
  /** It is hidden or deleted, or lies below such a variant. */
  isDimmed: boolean;
  isStacked: boolean;
  /** Of the middle of the card's top edge. */
  x: number;
  y: number;
  /** The nodes that are placed right under it: its children, or the next of its stack. */
  below: Node[];
}

function stackLeaves(node: Node, isLeaf: (child: Node) => boolean): void {
  const leaves = node.below.filter(isLeaf);
  if (leaves.length <= mostLeavesAbreast) return;
  const rows = Math.max(5, Math.ceil(Math.sqrt((leaves.length * pitch.x) / pitch.y)));
  node.below = node.below.filter((child) => !isLeaf(child));
  leaves.forEach((leaf, index) => {
    leaf.isStacked = true;
    (index % rows ? leaves[index - 1] : node)?.below.push(leaf);
  });
}

/** Takes the variants parents first. A variant that `isFolded` has exactly one child. */
export function layOut(variants: Variant[], isFolded: (variant: Variant) => boolean): Map<Id, Node> {
  const nodes = new Map<Id, Node>();
  const openFolds = new Map<Id, Pick<Node, "parent" | "folded">>();
  for (const variant of variants) {
    const above = variant.parent ?? 0;
    const { parent, folded } = openFolds.get(above) ?? { parent: nodes.get(above), folded: [] };
    if (isFolded(variant)) {
      folded.push(variant);
      openFolds.set(variant.id, { parent, folded });
      continue;
    }
    const isDimmed =
      parent?.isDimmed || [...folded, variant].some(({ hidden, deleted }) => hidden || deleted);
    const level = (parent?.level ?? 0) + 1;
    const node = { variant, parent, folded, level, isDimmed, isStacked: false, x: 0, y: 0, below: [] };
    parent?.below.push(node);
    nodes.set(variant.id, node);
  }

  const parents = new Set([...nodes.values()].filter(({ below }) => below.length));
  for (const parent of parents) stackLeaves(parent, (child) => !parents.has(child));

  const [root] = nodes.values();
  if (!root) return nodes;
  const place = tree<Node>()
    .nodeSize([pitch.x, pitch.y])
    .separation(() => 1);
  for (const { data, x, y } of place(hierarchy(root, ({ below }) => below))) Object.assign(data, { x, y });
  return nodes;
}

/** The node and all that are drawn below it. */
export function branchOf(top: Node): Node[] {
  const nodes = [top];
  for (const node of nodes) nodes.push(...node.below);
  return nodes;
}

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** Around the card and the label above it. */
export function boxOf({ x, y }: Pick<Node, "x" | "y">): Box {
  return {
    left: x - pitch.x / 2,
    right: x + pitch.x / 2,
    top: y + card.height - pitch.y,
    bottom: y + card.height,
  };
}

export function overlaps(a: Box, b: Box): boolean {
  return a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;
}

export function union(a: Box, b: Box): Box {
  return {
    left: Math.min(a.left, b.left),
    top: Math.min(a.top, b.top),
    right: Math.max(a.right, b.right),
    bottom: Math.max(a.bottom, b.bottom),
  };
}
