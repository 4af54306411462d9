// The page's copy of the study, kept current by long polling.
import { batch, computed, signal } from "@preact/signals";
import type { Bench, Catalog, Changes, Id, KernelForm, Result, Variant } from "../api";
import { RequestError, send } from "../client";

export const rootId = 1;

export const catalog = signal<Catalog | null>(null);
export const bench = signal<Bench | null>(null);
/** Parents come before their children. */
export const variants = signal<ReadonlyMap<Id, Variant>>(new Map());
/** Grows whenever what was fetched before may belong to another kernel, setting or server. */
export const epoch = signal(0);
export const connection = signal<"starting" | "open" | "lost" | "expired">("starting");

/** Those that are not deleted. */
export const livingVariants = computed(() => [...variants.value.values()].filter(({ deleted }) => !deleted));
export const settingHere = computed(() => bench.value?.setting ?? 0);
export const isSimulated = computed(() => bench.value?.mode === "simulated");
export const isTuning = computed(() =>
  ["starting", "searching", "finals"].includes(bench.value?.tuner?.stage ?? ""),
);

export function resultOf(variant: Variant | undefined, setting = settingHere.value): Result | undefined {
  return variant?.results.find((result) => result.setting === setting);
}

export function secondsOf(variant: Variant | undefined, setting = settingHere.value): number | null {
  return resultOf(variant, setting)?.seconds ?? null;
}

/** The timed ones, the fastest first. */
export function ranked(candidates: Variant[], setting = settingHere.value): Variant[] {
  return candidates
    .filter((variant) => secondsOf(variant, setting) !== null)
    .sort((a, b) => (secondsOf(a, setting) ?? 0) - (secondsOf(b, setting) ?? 0));
}

export const ranking = computed(() => ranked(livingVariants.value));
export const best = computed(() => ranking.value[0]);

/** From the root to the variant. */
export function pathTo(id: Id | undefined): Variant[] {
  const path: Variant[] = [];
  for (let at = variants.value.get(id ?? 0); at; at = variants.value.get(at.parent ?? 0)) path.push(at);
  return path.reverse();
}

export function titleOf(variant: Variant): string {
  return variant.name || (variant.parent === null ? "As written" : `#${variant.id}`);
}

/** What the edge from its parent says. */
export function edgeOf({ knobs, steps, steps_dropped, parent, proposer }: Variant): string {
  if (knobs || parent === null) return knobs;
  const parts = steps_dropped ? [`undo ${steps_dropped}`, ...steps] : steps;
  return parts.join("; ") || `source by ${proposer}`;
}

function merge(changed: Variant[], into = variants.value): void {
  variants.value = new Map([...into, ...changed.map((variant) => [variant.id, variant] as const)]);
}

/** Shows variants ahead of the poll, which may already have brought them with newer results. */
export function anticipate(added: Variant[]): void {
  merge(added.filter(({ id }) => variants.value.get(id)?.deleted ?? true));
}

let revision: number | undefined;
let poll = new AbortController();

function apply(changes: Changes): void {
  revision = changes.revision;
  batch(() => {
    connection.value = "open";
    bench.value = changes.bench;
    if (changes.is_whole) {
      merge(changes.variants, new Map());
      epoch.value++;
    } else if (changes.variants.length) {
      merge(changes.variants);
    }
  });
}

export async function openKernel(form: KernelForm): Promise<void> {
  const changes = await send("POST api/kernel", { body: form });
  poll.abort();
  if (changes.revision > (revision ?? -1)) apply(changes);
}

const pause = (milliseconds: number) => new Promise((resume) => setTimeout(resume, milliseconds));

export async function followStudy(): Promise<never> {
  for (;;) {
    poll = new AbortController();
    const { signal } = poll;
    try {
      if (revision === undefined) catalog.value = await send("GET api/catalog", { signal });
      apply(await send("GET api/changes", { query: { after: revision }, signal }));
      await pause(100); // a busy tuner's changes then come in batches
    } catch (error) {
      if (signal.aborted) continue;
      revision = undefined;
      connection.value = error instanceof RequestError && error.status === 403 ? "expired" : "lost";
      await pause(1000);
    }
  }
}
