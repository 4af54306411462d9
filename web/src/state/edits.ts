// Changes to the tree of variants.
import { signal } from "@preact/signals";
import type { Id, Variant } from "../api";
import { send } from "../client";
import { counted } from "../format";
import { announce, notice } from "./notices";
import { comparedIds, select, selectAdded, selectedId } from "./selection";
import { epoch, pathTo, titleOf } from "./study";

type Flags = Partial<Pick<Variant, "name" | "hidden" | "deleted">>;

export const undoStack = signal<{ id: Id; before: Flags }[]>([]);
epoch.subscribe(() => (undoStack.value = []));

export const isPlanning = signal(false);

/** The requests for steps that are still unanswered. */
export const pendingSteps = signal(0);

export async function applySteps(id: Id, steps: string): Promise<void> {
  pendingSteps.value++;
  try {
    selectAdded(await send("POST api/variants/:id/steps", { id, body: { steps } }));
  } finally {
    pendingSteps.value--;
  }
}

export async function addRecipe(): Promise<void> {
  isPlanning.value = true;
  try {
    const added = await send("POST api/auto", { body: {} });
    selectAdded(added);
    const count = counted(added.variants.length, "step");
    announce({
      text: `Auto took ${count}. Each is a variant to branch from, and the Steps tab explains them.`,
    });
  } finally {
    isPlanning.value = false;
  }
}

async function change({ id }: Variant, after: Flags, before: Flags, text: string): Promise<void> {
  await send("POST api/variants/:id", { id, body: after });
  undoStack.value = [...undoStack.value, { id, before }];
  announce({ text, canUndo: true });
}

function leaveBranch(top: Variant): void {
  const isInside = (id: Id | undefined) => pathTo(id).some((variant) => variant.id === top.id);
  if (isInside(selectedId.value)) select(top.parent ?? top.id);
  comparedIds.value = comparedIds.value.filter((id) => !isInside(id));
}

export async function rename(variant: Variant, name: string): Promise<void> {
  if (name === variant.name) return;
  await change(variant, { name }, { name: variant.name }, `Renamed ${titleOf(variant)}.`);
}

export async function toggleBranch(variant: Variant, flag: "hidden" | "deleted"): Promise<void> {
  const wasSet = variant[flag];
  const verb = wasSet ? "Restored" : { hidden: "Hid", deleted: "Deleted" }[flag];
  await change(
    variant,
    { [flag]: !wasSet },
    { [flag]: wasSet },
    `${verb} the branch at ${titleOf(variant)}.`,
  );
  if (!wasSet) leaveBranch(variant);
}

export async function undo(): Promise<void> {
  const last = undoStack.value.at(-1);
  if (!last) return;
  undoStack.value = undoStack.value.slice(0, -1);
  try {
    await send("POST api/variants/:id", { id: last.id, body: last.before });
  } catch (error) {
    undoStack.value = [...undoStack.value, last];
    throw error;
  }
  notice.value = null;
  select(last.id);
}
