// How the window is arranged. None of it belongs to the study.
import { computed, signal, type Signal } from "@preact/signals";

/** A signal that the browser remembers, where it is allowed to. */
export function remembered<T>(name: string, initial: T): Signal<T> {
  const state = signal(initial);
  const key = `tilewright: ${name}`; // other programs have had this port
  try {
    const stored = localStorage.getItem(key);
    if (stored !== null) state.value = JSON.parse(stored) as T;
  } catch {
    return state;
  }
  state.subscribe((value) => localStorage.setItem(key, JSON.stringify(value)));
  return state;
}

export const mainView = signal<"code" | "tree" | "compare" | "machines">("code");
export const sideView = signal<"statistics" | "tuner">("statistics");
export const codeView = remembered<"both" | "loops" | "source" | "schedule">("code view", "both");
export const isEditingKernel = signal(false);
export const isRenaming = signal(false);
export const isHelpOpen = signal(false);

const systemQuery = matchMedia("(prefers-color-scheme: dark)");
const isSystemDark = signal(systemQuery.matches);
systemQuery.addEventListener("change", ({ matches }) => (isSystemDark.value = matches));

const chosenTheme = remembered<"light" | "dark" | null>("theme", null);
export const theme = computed(() => chosenTheme.value ?? (isSystemDark.value ? "dark" : "light"));
theme.subscribe((name) => (document.documentElement.dataset.theme = name));

export function toggleTheme(): void {
  const isDarkNext = theme.value === "light";
  chosenTheme.value = isDarkNext === isSystemDark.value ? null : isDarkNext ? "dark" : "light";
}

/** Once what has just been asked for is on the page. */
export function focusSoon(selector: string): void {
  setTimeout(() => document.querySelector<HTMLElement>(selector)?.focus());
}
