import { computed, effect } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Id } from "../api";
import { variantCommands } from "../commands";
import { openMenu } from "../controls/Command";
import { figuresOf, statusHere } from "../state/outcomes";
import { comparedIds, select, selected, selectedId, toggleCompared } from "../state/selection";
import { bench, best, isTuning, resultOf } from "../state/study";
import { mainView } from "../state/workspace";
import { Camera, camera } from "./camera";
import { palette, speedColour } from "./colours";
import { boxOf, overlaps, type Node } from "./layout";
import { describe, labelOf, NodeCard } from "./NodeCard";
import { leastCardScale, type Scene } from "./paint";
import { bestPath, branches, layout } from "./shown";

const nodes = computed(() => [...layout.value.values()]);

const tunedId = computed(() => (isTuning.value ? bench.value?.tuner?.request.start : undefined));

const fills = computed(() => {
  const groups = new Map<string, Node[]>();
  for (const node of nodes.value) {
    const colour = (!node.isDimmed && speedColour(node.variant)) || palette.value.edge;
    const group = groups.get(colour) ?? [];
    groups.set(colour, group);
    group.push(node);
  }
  return groups;
});

const scene = computed<Scene>(() => ({
  nodes: nodes.value,
  fills: fills.value,
  bestPath: bestPath.value,
  selected: layout.value.get(selectedId.value ?? 0),
  colours: palette.value,
  captionOf: ({ variant, isDimmed }) => {
    const { time } = figuresOf(resultOf(variant));
    return { text: time ?? statusHere(variant).text, isOnColour: time !== undefined && !isDimmed };
  },
  labelOf,
}));

/** Only those in view exist as elements. */
function Cards() {
  const window = camera.value?.window.value;
  if (!window) return null;
  const isWanted = (node: Node) => node.variant.id === selectedId.value || overlaps(boxOf(node), window);
  return (
    <>
      {nodes.value.filter(isWanted).map((node) => {
        const { id } = node.variant;
        return (
          <NodeCard
            key={id}
            node={node}
            isSelected={id === selectedId.value}
            isBest={id === best.value?.id && nodes.value.length > 1}
            isOnBestPath={bestPath.value.has(id)}
            comparedAs={comparedIds.value.indexOf(id)}
          />
        );
      })}
    </>
  );
}

function neighbour(key: string): Id | undefined {
  if (!selected.value) return undefined;
  const { id, parent } = selected.value;
  const children = branches.value.get(id) ?? [];
  const siblings = branches.value.get(parent ?? 0) ?? [];
  const rank = siblings.findIndex((sibling) => sibling.id === id);
  return {
    ArrowUp: parent ?? undefined,
    ArrowDown: (children.find((child) => bestPath.value.has(child.id)) ?? children[0])?.id,
    ArrowLeft: siblings[rank - 1]?.id,
    ArrowRight: siblings[rank + 1]?.id,
    Home: nodes.value[0]?.variant.id,
  }[key];
}

function idUnder(event: MouseEvent): Id | undefined {
  const { target } = event;
  if (!(target instanceof Element) || target.closest("button")) return undefined;
  return Number(target.closest<HTMLElement>(".node")?.dataset.id) || camera.value?.nodeAt(event)?.variant.id;
}

function useCamera(
  view: RefObject<HTMLElement>,
  canvas: RefObject<HTMLCanvasElement>,
  cards: RefObject<HTMLElement>,
) {
  useLayoutEffect(() => {
    if (!view.current || !canvas.current || !cards.current) return undefined;
    const made = new Camera(view.current, canvas.current, cards.current);
    camera.value = made;
    const stops = [effect(() => made.show(scene.value)), effect(() => made.follow(tunedId.value))];
    return () => {
      for (const stop of stops) stop();
      made.dispose();
      camera.value = null;
    };
  }, []);
}

export function TreeView() {
  const view = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const cards = useRef<HTMLDivElement>(null);
  useCamera(view, canvas, cards);

  return (
    <div
      ref={view}
      class="tree-view"
      role="tree"
      aria-label="Variants"
      aria-activedescendant={`variant-${selectedId.value ?? 0}`}
      tabIndex={0}
      onClick={(event) => {
        view.current?.focus();
        const id = idUnder(event);
        if (id) (event.shiftKey || event.metaKey ? toggleCompared : select)(id);
      }}
      onDblClick={(event) => {
        const node = layout.value.get(idUnder(event) ?? 0);
        if (node && camera.value?.window.value) mainView.value = "code";
        else if (node) camera.value?.reveal(node, leastCardScale);
      }}
      onContextMenu={(event) => {
        const id = idUnder(event);
        if (!id) return;
        event.preventDefault();
        select(id);
        openMenu(new DOMRect(event.clientX, event.clientY), variantCommands());
      }}
      onMouseMove={(event) => {
        const node = event.buttons ? undefined : camera.value?.nodeAt(event);
        event.currentTarget.title = node ? describe(node) : "";
      }}
      onKeyDown={(event) => {
        const id = neighbour(event.key);
        if (!id) return;
        event.preventDefault();
        select(id);
      }}
    >
      <canvas ref={canvas} />
      <div ref={cards} class="cards">
        <Cards />
      </div>
    </div>
  );
}
