// The canvas behind the cards: all edges, and from afar the variants too, as blocks of colour.
import type { ZoomTransform } from "d3-zoom";
import type { Id } from "../api";
import { boxOf, card, overlaps, pitch, union, type Box, type Node } from "./layout";

/** Below this scale a card's text cannot be read. */
export const leastCardScale = 0.55;
const leastCaptionScale = 0.24;
const leastLabelScale = 0.4;
/** In pixels, of the labels' font. */
const letterWidth = 5.4;
/** Dark in both themes, since it stands on the colours of speed. */
const captionColour = "#101319";

export interface Scene {
  nodes: Node[];
  fills: Map<string, Node[]>;
  bestPath: Set<Id>;
  selected: Node | undefined;
  colours: { edge: string; accent: string; text: string; muted: string; ground: string };
  /** For its block, and for the edge above it. */
  captionOf: (node: Node) => { text: string; isOnColour: boolean };
  labelOf: (node: Node) => string;
}

export function visibleBox(transform: ZoomTransform, width: number, height: number): Box {
  const [left, top] = transform.invert([0, 0]);
  const [right, bottom] = transform.invert([width, height]);
  return { left, top, right, bottom };
}

/** `isJoined` if the edge may start from the rail of the node above it in its stack. */
function traceEdge(context: CanvasRenderingContext2D, node: Node, parent: Node, isJoined: boolean): void {
  const bus = parent.y + card.height + 9;
  const rail = node.x - pitch.x / 2;
  const label = node.y - 14;
  if (isJoined && node.isStacked && node.y > parent.y + pitch.y) {
    context.moveTo(rail, label - pitch.y);
  } else {
    context.moveTo(parent.x, parent.y + card.height);
    context.lineTo(parent.x, bus);
    context.lineTo(node.isStacked ? rail : node.x, bus);
  }
  if (node.isStacked) {
    context.lineTo(rail, label);
    context.lineTo(node.x, label);
  }
  context.lineTo(node.x, node.y);
}

function writeCaptions(
  context: CanvasRenderingContext2D,
  nodes: Node[],
  scene: Scene,
  transform: ZoomTransform,
): void {
  context.font = `500 ${transform.k < 0.36 ? 9 : 11}px Inter`;
  for (const node of nodes) {
    const { text, isOnColour } = scene.captionOf(node);
    context.fillStyle = isOnColour ? captionColour : scene.colours.text;
    context.fillText(text, ...transform.apply([node.x, node.y + card.height / 2]), transform.k * card.width);
  }
}

function writeLabels(
  context: CanvasRenderingContext2D,
  nodes: Node[],
  scene: Scene,
  transform: ZoomTransform,
): void {
  const room = Math.floor((transform.k * card.width) / letterWidth);
  context.font = '9px "JetBrains Mono"';
  for (const node of nodes) {
    const whole = scene.labelOf(node);
    const text = whole.length > room ? `${whole.slice(0, room - 1)}…` : whole;
    const [x, top] = transform.apply([node.x, node.y]);
    const width = text.length * letterWidth;
    context.fillStyle = scene.colours.ground;
    context.fillRect(x - width / 2, top - 10, width, 9);
    context.fillStyle = scene.colours.muted;
    context.fillText(text, x, top - 5);
  }
}

export function paint(canvas: HTMLCanvasElement, scene: Scene, transform: ZoomTransform): void {
  const context = canvas.getContext("2d");
  if (!context) return;
  const { k, x, y } = transform;
  const density = devicePixelRatio;
  const visible = visibleBox(transform, canvas.width / density, canvas.height / density);
  context.resetTransform();
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.setTransform(k * density, 0, 0, k * density, x * density, y * density);

  const strokeEdges = (nodes: Node[], colour: string, pixels: number, isJoined: boolean) => {
    context.beginPath();
    for (const node of nodes) {
      if (node.parent && overlaps(union(boxOf(node), boxOf(node.parent)), visible)) {
        traceEdge(context, node, node.parent, isJoined);
      }
    }
    context.strokeStyle = colour;
    context.lineWidth = pixels / k;
    context.stroke();
  };
  const { nodes, fills, bestPath, selected, colours } = scene;
  strokeEdges(nodes, colours.edge, 1 / density, true); // hairlines are by far the quickest to draw
  const onBestPath = nodes.filter(({ variant }) => bestPath.has(variant.id));
  strokeEdges(onBestPath, colours.accent, 2, false);
  if (k >= leastCardScale) return;

  const height = Math.max(card.height, 2 / k);
  const block = (node: Node) => [node.x - card.width / 2, node.y, card.width, height] as const;
  for (const [colour, group] of fills) {
    context.fillStyle = colour;
    for (const node of group) if (overlaps(boxOf(node), visible)) context.fillRect(...block(node));
  }
  context.strokeStyle = colours.text;
  if (selected) context.strokeRect(...block(selected));
  if (k < leastCaptionScale) return;

  // Unscaled, so that the same glyphs serve at every zoom.
  context.setTransform(density, 0, 0, density, 0, 0);
  context.textAlign = "center";
  context.textBaseline = "middle";
  const inView = nodes.filter((node) => overlaps(boxOf(node), visible));
  writeCaptions(context, inView, scene, transform);
  if (k >= leastLabelScale) writeLabels(context, inView, scene, transform);
}
