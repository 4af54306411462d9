import { computed } from "@preact/signals";
import { scaleLinear } from "d3-scale";
import type { Variant } from "../api";
import { best, secondsOf } from "../state/study";
import { theme } from "../state/workspace";

/** The theme's colours as values, since a canvas knows no variables. */
export const palette = computed(() => {
  const style = getComputedStyle(document.documentElement);
  const read = (name: string) => style.getPropertyValue(`--${name}`).trim();
  const speed = scaleLinear([0.1, 0.45, 1], ["slow", "middling", "fast"].map(read)).clamp(true);
  const steps = Array.from({ length: 51 }, (_, step) => speed(step / 50));
  return {
    theme: theme.value,
    steps,
    edge: read("line-strong"),
    accent: read("accent"),
    text: read("text"),
    muted: read("muted"),
    ground: read("raised"),
  };
});

const bestSeconds = computed(() => secondsOf(best.value));

/** By its share of the best variant's speed. Undefined if it has no time. */
export function speedColour(variant: Variant): string | undefined {
  const seconds = secondsOf(variant);
  if (seconds === null || bestSeconds.value === null) return undefined;
  const { steps } = palette.value;
  return steps[Math.round(Math.min(1, bestSeconds.value / seconds) * (steps.length - 1))];
}
