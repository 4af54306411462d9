import type { AccessPattern, AccessPatterns } from "./types";

export interface AccessPlace {
  kind: "read" | "write";
  name: string;
  /** "" if it is not known. */
  statement: string;
}

const severity = { poor: 3, fair: 2, good: 1, neutral: 0 };

/** The most frequent first, and among equals the worst. */
export function byWeight(a: AccessPattern, b: AccessPattern): number {
  return b.count.value - a.count.value || severity[b.verdict] - severity[a.verdict];
}

/** The accesses that a place stands for: those on its line, or else of its statement, or else of its array. */
export function patternsAt({ accesses }: AccessPatterns, place: AccessPlace, line?: number): AccessPattern[] {
  const ofArray = accesses.filter(({ name }) => name === place.name);
  const ofKind = ofArray.filter(({ kind }) => kind === place.kind);
  const isOnLine = ({ lines }: AccessPattern) => line !== undefined && lines.includes(line);
  const choices = [
    ofKind.filter(isOnLine),
    ofArray.filter(isOnLine),
    ofKind.filter(({ statement }) => statement === place.statement),
    ofKind,
  ];
  return (choices.find((choice) => choice.length > 0) ?? []).sort(byWeight);
}
