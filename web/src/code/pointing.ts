// The loop or access that the user points at, and the one whose steps are on offer.
import { signal } from "@preact/signals";
import type { Id, Place } from "../api";

export interface Spot {
  variant: Id;
  place: Place;
  /** In the generated source, from 1. */
  line?: number;
  anchor: DOMRect;
}

export const pointed = signal<Spot | null>(null);
export const opened = signal<Spot | null>(null);

/** The steps in the box below the code. */
export const typedSteps = signal("");

export function isSamePlace(a: Place, b: Place): boolean {
  const mayShareStatement = a.statement === b.statement || !a.statement || !b.statement;
  return a.kind === b.kind && a.name === b.name && mayShareStatement;
}
