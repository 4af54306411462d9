import { useRef } from "preact/hooks";
import type { Id } from "../api";
import { send } from "../client";
import { commands } from "../commands";
import { perform } from "../controls/Command";
import { Prose } from "../controls/Prose";
import { oneLine } from "../format";
import { applySteps } from "../state/edits";
import { reportFailure } from "../state/notices";
import { useRemote } from "../state/remote";
import { best, isSimulated } from "../state/study";

const mostShown = 3;

interface Suggestion {
  title: string;
  steps?: string;
  why: string;
  run: () => void;
}

/** For when no step is advised. */
function waysOn(variant: Id): Suggestion[] {
  const { tune, goToBest } = commands();
  const ways = [];
  if (!isSimulated.value) {
    const why = "No step is advised here. The tuner tries other sizes and steps, and times each.";
    ways.push({ title: "Tune from here", why, run: () => perform(tune) });
  }
  if (best.value && best.value.id !== variant) {
    const why = "Another variant is faster than this one.";
    ways.push({ title: goToBest.label, why, run: () => perform(goToBest) });
  }
  return ways;
}

/** The few steps that are most worth trying next. */
export function Suggestions({ variant }: { variant: Id }) {
  const { value, error } = useRemote(
    `suggestions ${variant}`,
    (signal) => send("GET api/variants/:id/offers", { id: variant, query: {}, signal }),
    50,
  );
  const advised = value?.offers.flatMap(({ title, explanation, choices: [choice] }) => {
    if (!choice || choice.refusal) return [];
    const run = () => reportFailure(applySteps(variant, choice.steps));
    return { title, steps: oneLine(choice.steps), why: choice.advice || explanation, run };
  });
  // The last ones stay until the next have come, so that nothing flickers and the keyboard keeps its place.
  const shown = useRef<Suggestion[]>([]);
  if (advised) shown.current = advised.length ? advised.slice(0, mostShown) : waysOn(variant);
  else if (error) shown.current = [];

  return (
    <div class="above-input">
      <h3>Try next</h3>
      <div class="suggestions" role="group" aria-label="Suggested steps" aria-busy={!value && !error}>
        {shown.current.map(({ title, steps, why, run }) => (
          <button
            type="button"
            title={steps ? `${steps}\n${why}` : why}
            aria-disabled={!value}
            onClick={() => value && run()}
          >
            <span class="clipped">
              <strong>{title}</strong> <code>{steps}</code>
            </span>
            <span class="why">
              <Prose text={why} />
            </span>
          </button>
        ))}
        {!shown.current.length && (
          <p class="muted">
            {error ?? (value && "No step is advised here. Click a loop or an array for all that apply.")}
          </p>
        )}
      </div>
    </div>
  );
}
