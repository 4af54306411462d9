// All that buttons, menus and keys can do. The functions read signals, so what they give is always current.
import type { Routes } from "./api";
import { addressOf, send } from "./client";
import { perform, type Command } from "./controls/Command";
import { languageNames } from "./editor/languages";
import { addRecipe, isPlanning, toggleBranch, undo, undoStack } from "./state/edits";
import { announce } from "./state/notices";
import { comparedIds, select, selected, toggleCompared, view } from "./state/selection";
import { bench, best, isTuning, rootId, variants } from "./state/study";
import * as workspace from "./state/workspace";
import { camera } from "./tree/camera";
import { leastCardScale } from "./tree/paint";
import * as tree from "./tree/shown";

const { codeView, focusSoon, mainView, sideView } = workspace;

function goTo(selector: string, codeViews: (typeof codeView.value)[] = []): void {
  mainView.value = "code";
  if (codeViews.length && !codeViews.includes(codeView.value)) codeView.value = "both";
  focusSoon(selector);
}

function showSide(name: typeof sideView.value): void {
  if (mainView.value !== "tree") mainView.value = "code";
  sideView.value = name;
}

function goToBest(): void {
  if (!best.value) return;
  if (!tree.branches.value.has(best.value.id)) tree.showsHidden.value = true;
  select(best.value.id);
  const node = tree.layout.value.get(best.value.id);
  if (node) camera.value?.reveal(node, leastCardScale);
}

function windowCommands() {
  return {
    typeSteps: { label: "Type steps", key: "/", run: () => goTo(".step-input .cm-content") },
    focusLoops: {
      label: "Go to the loop tree",
      key: "l",
      run: () => goTo(".loops .cm-content", ["both", "loops"]),
    },
    focusSource: {
      label: "Go to the source",
      key: "s",
      run: () => goTo(".source .cm-content", ["both", "source"]),
    },
    focusSuggestions: { label: "Go to the suggestions", key: "g", run: () => goTo(".suggestions button") },
    focusTree: { label: "Go to the variants", key: "v", run: () => focusSoon(".tree-view") },
    showCode: { label: "Show the code", key: "1", run: () => (mainView.value = "code") },
    showTree: { label: "Show the whole tree", key: "2", run: () => (mainView.value = "tree") },
    showComparison: { label: "Show the comparison", key: "3", run: () => (mainView.value = "compare") },
    showMachines: { label: "Show the machines", key: "4", run: () => (mainView.value = "machines") },
    editKernel: {
      label: "Change",
      hint: "Change the kernel, its sizes or its target",
      key: "k",
      run: () => (workspace.isEditingKernel.value = true),
    },
    theme: {
      label: workspace.theme.value === "dark" ? "Light theme" : "Dark theme",
      icon: workspace.theme.value === "dark" ? "sun" : "moon",
      run: workspace.toggleTheme,
    },
    help: { label: "Keys", icon: "help", key: "?", run: () => (workspace.isHelpOpen.value = true) },
  } satisfies Record<string, Command>;
}

function treeCommands() {
  const hasFolds = tree.hasFolds.value;
  return {
    auto: {
      label: isPlanning.value ? "Planning…" : "Auto",
      hint: "Add the automatic schedule, a variant for each step",
      icon: "bolt",
      key: "a",
      isDisabled: isPlanning.value,
      run: addRecipe,
    },
    tune: {
      label: isTuning.value ? "Tuning…" : "Tune",
      hint: "Let the tuner search from the selected variant",
      icon: "play",
      key: "t",
      run: () => {
        showSide("tuner");
        focusSoon(".tuner [type=submit]");
      },
    },
    measureAll: {
      label: "Measure again",
      hint: "Check and time every variant on this machine",
      icon: "repeat",
      run: () => send("POST api/measure", { body: {} }),
    },
    goToBest: { label: "Go to the fastest", icon: "star", key: "b", isDisabled: !best.value, run: goToBest },
    fold: {
      label: hasFolds ? "Unfold chains" : "Fold chains",
      icon: hasFolds ? "unfold" : "fold",
      key: "f",
      run: () => {
        tree.toggleAllFolds();
        if (!hasFolds && !tree.hasFolds.value)
          announce({ text: "There is no chain of unnamed variants to fold." });
      },
    },
    zoomIn: { label: "Zoom in", icon: "plus", key: "+", run: () => camera.value?.zoomBy(1.3) },
    zoomOut: { label: "Zoom out", icon: "minus", key: "-", run: () => camera.value?.zoomBy(1 / 1.3) },
    fit: { label: "Fit the tree", icon: "fit", key: "0", run: () => camera.value?.fit() },
    undo: {
      label: "Undo",
      hint: "Undo a delete, hide or rename",
      key: "Ctrl+z",
      isDisabled: !undoStack.value.length,
      run: undo,
    },
  } satisfies Record<string, Command>;
}

function selectionCommands() {
  const variant = selected.value;
  const id = variant?.id ?? rootId;
  const isCompared = comparedIds.value.includes(id);
  const isBelowDeleted = variants.value.get(variant?.parent ?? 0)?.deleted;
  const folded = tree.layout.value.get(id)?.folded ?? [];
  const chain = variant && !folded.length ? tree.chainAbove(variant) : folded;
  return {
    compare: {
      label: "Compare",
      icon: "columns",
      key: "c",
      isChecked: isCompared,
      run: () => toggleCompared(id),
    },
    rename: {
      label: "Name…",
      key: "n",
      run: () => {
        showSide("statistics");
        workspace.isRenaming.value = true;
      },
    },
    measure: {
      label: "Measure this again",
      icon: "repeat",
      key: "m",
      run: () => send("POST api/measure", { body: { variants: [id] } }),
    },
    foldChain: {
      label: folded.length ? "Unfold the chain above" : "Fold the chain above",
      isDisabled: !chain.length,
      run: () => tree.setFolded(chain, !folded.length),
    },
    hide: {
      label: variant?.hidden ? "Show the branch again" : "Hide the branch",
      key: "h",
      isDisabled: id === rootId,
      run: () => variant && toggleBranch(variant, "hidden"),
    },
    remove: {
      label: variant?.deleted ? "Restore the branch" : "Delete the branch",
      key: "Delete",
      isDisabled: id === rootId || isBelowDeleted,
      run: () => variant && toggleBranch(variant, "deleted"),
    },
  } satisfies Record<string, Command>;
}

export const commandGroups = {
  "Getting around": windowCommands,
  "The tree": treeCommands,
  "The selected variant": selectionCommands,
};

export function commands() {
  return { ...windowCommands(), ...treeCommands(), ...selectionCommands() };
}

export function variantCommands(): Command[] {
  const { compare, rename, tune, measure, foldChain, hide, remove } = commands();
  return [
    compare,
    rename,
    { ...tune, label: "Tune from here…", hint: undefined },
    measure,
    foldChain,
    hide,
    remove,
  ];
}

export function exportCommands(): Command[] {
  const { id = rootId, source } = view.value ?? {};
  const download = (query: Routes["GET api/variants/:id/export"]["query"]) => () => {
    const href = addressOf("GET api/variants/:id/export", { id, query });
    Object.assign(document.createElement("a"), { href, download: "" }).click();
  };
  return [
    {
      label: source ? `${languageNames[source.language]} source` : "Source",
      hint: "Standalone, for your own build",
      isDisabled: !source,
      run: download({ as: "source" }),
    },
    { label: "Schedule", hint: "A .sched file, for --schedule", run: download({ as: "schedule" }) },
    { label: "Python script", hint: "Rebuilds this variant", run: download({ as: "python" }) },
  ];
}

export function treeFilters(): Command[] {
  const filters = {
    "Hidden branches": tree.showsHidden,
    "Deleted branches": tree.showsDeleted,
    "The tuner's failed trials": tree.showsFailed,
  };
  return Object.entries(filters).map(([label, state]) => ({
    label,
    isChecked: state.value,
    run: () => (state.value = !state.value),
  }));
}

export function runShortcut(event: KeyboardEvent): void {
  const typing = "input, select, [contenteditable=true], [data-popover], dialog";
  const isTyping = event.target instanceof Element && event.target.closest(typing);
  if (isTyping || event.defaultPrevented || event.altKey || !bench.value || workspace.isEditingKernel.value)
    return;
  const key = event.ctrlKey || event.metaKey ? `Ctrl+${event.key}` : event.key.replace("=", "+");
  const command = Object.values<Command>(commands()).find((candidate) => candidate.key === key);
  if (!command) return;
  event.preventDefault();
  if (!event.repeat || /^[-+]$/.test(key)) perform(command); // a key held down must not delete branch after branch
}
