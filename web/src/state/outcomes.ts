// What became of a variant, in words.
import { computed } from "@preact/signals";
import type { Outcome, Result, Variant } from "../api";
import { formatFlops, formatPercent, formatRatio, formatSeconds } from "../format";
import { bench, isSimulated, resultOf } from "./study";

export interface Status {
  text: string;
  tone: "good" | "warn" | "bad" | "muted";
}

const outcomes: Record<Outcome, Status> = {
  right: { text: "checked", tone: "good" },
  duplicate: { text: "same code", tone: "muted" },
  refused: { text: "refused", tone: "warn" },
  unfit: { text: "does not fit", tone: "warn" },
  spills: { text: "spills", tone: "warn" },
  wrong: { text: "wrong", tone: "bad" },
  crashed: { text: "crashed", tone: "bad" },
  timed_out: { text: "timed out", tone: "bad" },
  out_of_memory: { text: "out of memory", tone: "bad" },
};

export function statusOf(result: Result | undefined): Status {
  return result ? outcomes[result.outcome] : { text: "not timed", tone: "muted" };
}

const queue = computed(() => {
  const { waiting = [], measuring = [] } = bench.value ?? {};
  const work = isSimulated.value ? "checking…" : "timing…";
  return new Map([
    ...waiting.map((id) => [id, "queued"] as const),
    ...measuring.map((id) => [id, work] as const),
  ]);
});

/** On this machine, where it may be in the queue. */
export function statusHere(variant: Variant): Status {
  const text = queue.value.get(variant.id);
  if (text) return { text, tone: "muted" };
  const result = resultOf(variant);
  return !result && isSimulated.value ? { text: "not checked", tone: "muted" } : statusOf(result);
}

/** The figures of a result, with those that are not known left undefined. */
export function figuresOf(result: Result | undefined) {
  const show = (value: number | null | undefined, format: (value: number) => string) =>
    typeof value === "number" ? format(value) : undefined;
  return {
    time: show(result?.seconds, formatSeconds),
    flops: show(result?.flops, formatFlops),
    peak: show(result?.share_of_peak, formatPercent),
    peer: show(result?.peer_ratio, formatRatio),
  };
}
