// Panning and zooming. Frames are drawn here, outside Preact, which hears only of new parts coming into view.
import { signal } from "@preact/signals";
import { select } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import type { Id } from "../api";
import { boxOf, branchOf, overlaps, pitch, union, type Box, type Node } from "./layout";
import { leastCardScale, paint, visibleBox, type Scene } from "./paint";

const margin = 14;

export class Camera {
  /** The part of the tree that needs cards, in whole cells. Null from afar. */
  readonly window = signal<Box | null>(null);
  private transform = zoomIdentity;
  private scene: Scene | undefined;
  private size = { width: 0, height: 0 };
  private frame = 0;
  /** The variant whose branch is kept in view. */
  private followed: Id | undefined;
  private readonly behaviour = zoom<HTMLElement, unknown>().scaleExtent([0.005, 2]).clickDistance(4);
  private readonly observer = new ResizeObserver(() => this.resize());

  constructor(
    private readonly view: HTMLElement,
    private readonly canvas: HTMLCanvasElement,
    private readonly cards: HTMLElement,
  ) {
    this.behaviour.on("zoom", ({ transform, sourceEvent }: D3ZoomEvent<HTMLElement, unknown>) => {
      if (sourceEvent) this.followed = undefined;
      this.transform = transform;
      this.updateWindow();
      this.redraw();
    });
    select(view).call(this.behaviour).on("dblclick.zoom", null);
    this.observer.observe(view);
    this.resize();
    this.moveTo(this.size.width / 2, margin, 1);
  }

  dispose(): void {
    this.observer.disconnect();
    cancelAnimationFrame(this.frame);
  }

  /** The selected variant stays where it is while the tree grows around it. */
  show(scene: Scene): void {
    const before = this.scene?.selected;
    const after = scene.nodes.find(({ variant }) => variant.id === before?.variant.id);
    this.scene = scene;
    const { x, y, k } = this.transform;
    if (before && after) this.moveTo(x + k * (before.x - after.x), y + k * (before.y - after.y), k);
    if (scene.selected && scene.selected.variant.id !== before?.variant.id) this.reveal(scene.selected);
    this.frameBranch(this.followed);
    this.redraw();
  }

  /** Pans as little as brings the node into view, or to its middle if it is far away. */
  reveal(node: Node, leastScale = 0): void {
    this.followed = undefined;
    const { width, height } = this.size;
    const box = boxOf(node);
    const seen = visibleBox(this.transform, width, height);
    const near = {
      left: box.left - pitch.x,
      right: box.right + pitch.x,
      top: box.top - pitch.y,
      bottom: box.bottom + pitch.y,
    };
    const { x, y, k } = this.transform;
    if (k < leastScale || !overlaps(near, seen)) {
      const scale = k < leastScale ? 1 : k;
      this.moveTo(
        width / 2 - scale * node.x,
        Math.min(margin, height * (node.below.length ? 0.6 : 0.8) - scale * node.y),
        scale,
      );
      return;
    }
    const right = Math.max(0, seen.left - box.left) + Math.min(0, seen.right - box.right);
    const down =
      Math.max(0, seen.top - node.y + margin) + Math.min(0, seen.bottom - box.bottom - pitch.y / 2);
    this.moveTo(x + k * right, y + k * down, k);
  }

  /** Keeps a branch in view as it grows, until the user moves or selects. */
  follow(top: Id | undefined): void {
    this.followed = top;
  }

  fit(): void {
    this.followed = undefined;
    this.frameBranch(this.scene?.nodes[0]?.variant.id);
  }

  zoomBy(factor: number): void {
    this.followed = undefined;
    const { selected } = this.scene ?? {};
    const isInView =
      selected && overlaps(boxOf(selected), visibleBox(this.transform, this.size.width, this.size.height));
    const centre = isInView ? this.transform.apply([selected.x, selected.y]) : undefined;
    this.behaviour.scaleBy(select(this.view), factor, centre);
  }

  /** From afar there are no cards to be hit. */
  nodeAt({ clientX, clientY }: MouseEvent): Node | undefined {
    if (this.window.value) return undefined;
    const { left, top } = this.view.getBoundingClientRect();
    const [x, y] = this.transform.invert([clientX - left, clientY - top]);
    return this.scene?.nodes.find((node) => overlaps(boxOf(node), { left: x, right: x, top: y, bottom: y }));
  }

  private frameBranch(id: Id | undefined): void {
    const node = this.scene?.nodes.find(({ variant }) => variant.id === id);
    if (!node) return;
    const { left, right, top, bottom } = branchOf(node).map(boxOf).reduce(union);
    const first = Math.max(0, top); // the root has no label above it
    const { width, height } = this.size;
    const k = Math.min(1, (width - margin) / (right - left), (height - 2 * margin) / (bottom - first));
    this.moveTo(width / 2 - (k * (left + right)) / 2, Math.min(margin, height - margin - k * bottom), k);
  }

  private moveTo(x: number, y: number, k: number): void {
    this.behaviour.transform(select(this.view), zoomIdentity.translate(x, y).scale(k));
  }

  private resize(): void {
    const { clientWidth: width, clientHeight: height } = this.view;
    const widening = this.size.width ? width - this.size.width : 0;
    this.size = { width, height };
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.moveTo(this.transform.x + widening / 2, this.transform.y, this.transform.k);
    this.frameBranch(this.followed);
    this.draw();
  }

  private updateWindow(): void {
    const seen = visibleBox(this.transform, this.size.width, this.size.height);
    const next = {
      left: Math.floor(seen.left / pitch.x) * pitch.x,
      right: Math.ceil(seen.right / pitch.x) * pitch.x,
      top: Math.floor(seen.top / pitch.y) * pitch.y,
      bottom: Math.ceil(seen.bottom / pitch.y) * pitch.y,
    };
    const wanted = this.transform.k < leastCardScale ? null : next;
    if (JSON.stringify(wanted) !== JSON.stringify(this.window.peek())) this.window.value = wanted;
  }

  private redraw(): void {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  private draw(): void {
    // Whole pixels keep text sharp. The half puts a hairline on a pixel instead of between two.
    const { k } = this.transform;
    const [x, y] = [Math.round(this.transform.x), Math.round(this.transform.y)];
    this.cards.style.transform = `translate(${x}px, ${y}px) scale(${k})`;
    const half = 0.5 / devicePixelRatio;
    if (this.scene) paint(this.canvas, this.scene, zoomIdentity.translate(x + half, y + half).scale(k));
  }
}

/** Of the tree that is on the page. */
export const camera = signal<Camera | null>(null);
