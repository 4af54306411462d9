// Which variants the tree shows, and which of those are folded into an edge.
import { computed, signal } from "@preact/signals";
import type { Id, Variant } from "../api";
import { comparedIds, selectedId } from "../state/selection";
import { best, bench, pathTo, resultOf, variants } from "../state/study";
import { remembered } from "../state/workspace";
import { layOut } from "./layout";

export const showsHidden = signal(false);
export const showsDeleted = signal(false);
export const showsFailed = remembered("shows failed trials", true);

/** The children of each variant that is shown. Parents come first. */
export const branches = computed(() => {
  const all = [...variants.value.values()];
  const parents = new Set(all.map(({ parent }) => parent));
  const isFailedTrial = (variant: Variant) => {
    const result = resultOf(variant);
    return (
      result !== undefined && result.run !== null && result.outcome !== "right" && !parents.has(variant.id)
    );
  };
  const isLeftOut = (variant: Variant) =>
    (variant.hidden && !showsHidden.value) ||
    (variant.deleted && !showsDeleted.value) ||
    (!showsFailed.value && isFailedTrial(variant));

  const children = new Map<Id, Variant[]>();
  for (const variant of all) {
    const siblings = variant.parent === null ? [] : children.get(variant.parent);
    if (!siblings || (variant.parent !== null && isLeftOut(variant))) continue;
    siblings.push(variant);
    children.set(variant.id, []);
  }
  return children;
});

const folds = remembered<{ study?: string; ids: Id[] }>("folds", { ids: [] });
const studyFile = computed(() => bench.value?.study_file);
const foldedIds = computed(() => new Set(folds.value.study === studyFile.value ? folds.value.ids : []));

function isLink(variant: Variant): boolean {
  return variant.parent !== null && !variant.name && branches.value.get(variant.id)?.length === 1;
}

const bestId = computed(() => best.value?.id);

/** As a text, so that selecting another variant lays the tree out again only if that opens a fold. */
const keptOpen = computed(() =>
  [selectedId.value ?? 0, bestId.value ?? 0, ...comparedIds.value]
    .filter((id) => foldedIds.value.has(id))
    .join(),
);

export const layout = computed(() => {
  const kept = new Set(keptOpen.value.split(",").map(Number));
  const shown = [...variants.value.values()].filter(({ id }) => branches.value.has(id));
  return layOut(
    shown,
    (variant) => foldedIds.value.has(variant.id) && isLink(variant) && !kept.has(variant.id),
  );
});

export const hasFolds = computed(() => [...layout.value.values()].some(({ folded }) => folded.length));

export function setFolded(chain: Variant[], isFolded: boolean): void {
  const ids = new Set(foldedIds.value);
  for (const { id } of chain) ids[isFolded ? "add" : "delete"](id);
  folds.value = { study: studyFile.value, ids: [...ids] };
}

export function toggleAllFolds(): void {
  const all = [...variants.value.values()];
  setFolded(hasFolds.value ? all : all.filter(isLink), !hasFolds.value);
}

/** The variants above this one that have no other child and no name. */
export function chainAbove(variant: Variant): Variant[] {
  const above = pathTo(variant.id).slice(0, -1);
  return above.slice(above.findLastIndex((ancestor) => !isLink(ancestor)) + 1);
}

export const bestPath = computed(() => new Set(pathTo(bestId.value).map(({ id }) => id)));
