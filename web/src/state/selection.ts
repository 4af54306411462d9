// The variant that the workbench shows. Its id is in the address, so a reload comes back to it.
import { batch, computed, effect, signal } from "@preact/signals";
import type { Added, Id, VariantView } from "../api";
import { failureOf, send } from "../client";
import { anticipate, bench, epoch, rootId, variants } from "./study";

const idIn = (address: string) => Number(/#(\d+)$/.exec(address)?.[1]) || null;

const chosenId = signal<Id | null>(idIn(location.href));

export const selected = computed(
  () => variants.value.get(chosenId.value ?? bench.value?.start ?? rootId) ?? variants.value.get(rootId),
);
export const selectedId = computed(() => selected.value?.id);

/** Of the selected variant, or of the one before until the server has answered. */
export const view = signal<VariantView | null>(null);
export const viewError = signal("");

/** Those picked for the comparison. */
export const comparedIds = signal<Id[]>([]);
export const mostCompared = 4;

export function select(id: Id): void {
  chosenId.value = id;
}

let viewEpoch = 0;

export function selectAdded(added: Added): void {
  batch(() => {
    anticipate(added.variants);
    view.value = added.view;
    viewError.value = "";
    select(added.view.id);
  });
}

export function toggleCompared(id: Id): void {
  const others = comparedIds.value.filter((other) => other !== id);
  const wasPicked = others.length < comparedIds.value.length;
  comparedIds.value = wasPicked ? others : [...others, id].slice(-mostCompared);
}

const studyFile = computed(() => bench.value?.study_file);

export function followSelection(): void {
  addEventListener("hashchange", ({ newURL }) => (chosenId.value = idIn(newURL)));

  let lastFile: string | undefined;
  effect(() => {
    if (lastFile !== undefined && studyFile.value !== lastFile) {
      chosenId.value = null;
      comparedIds.value = [];
      view.value = null;
    }
    lastFile = studyFile.value;
  });

  effect(() => {
    const id = selectedId.value;
    const now = epoch.value;
    if (id === undefined) return undefined;
    history.replaceState(null, "", `#${id}`);
    viewError.value = "";
    if (view.peek()?.id === id && viewEpoch === now) return undefined;
    const request = new AbortController();
    send("GET api/variants/:id", { id, signal: request.signal }).then(
      (reply) => {
        viewEpoch = now;
        view.value = reply;
      },
      (error: unknown) => {
        if (!request.signal.aborted) viewError.value = failureOf(error).error;
      },
    );
    return () => request.abort();
  });
}
