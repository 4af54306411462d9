import { useRef } from "preact/hooks";
import type { Id } from "../api";
import { send } from "../client";
import { applySteps } from "../state/edits";
import { reportFailure } from "../state/notices";
import { useRemote } from "../state/remote";
import { Prose } from "../controls/Prose";
import { oneLine } from "./StepMenu";

/** The few steps that are most worth trying next. */
export function Suggestions({ variant }: { variant: Id }) {
  const { value, error } = useRemote(
    `suggestions ${variant}`,
    (signal) => send("GET api/variants/:id/offers", { id: variant, query: {}, signal }),
    50,
  );
  // The last ones stay until the next have come, so that nothing flickers and the keyboard keeps its place.
  const shown = useRef(value);
  if (value || error) shown.current = value;
  const usable = (shown.current?.offers ?? []).flatMap(({ title, explanation, choices: [choice] }) =>
    choice && !choice.refusal ? [{ title, steps: choice.steps, why: choice.advice || explanation }] : [],
  );
  return (
    <div class="suggestions" role="group" aria-label="Suggested steps" aria-busy={!value}>
      {usable.slice(0, 3).map(({ title, steps, why }) => (
        <button
          type="button"
          title={`${oneLine(steps)}\n${why}`}
          aria-disabled={!value}
          onClick={() => value && reportFailure(applySteps(variant, steps))}
        >
          <span class="clipped">
            <strong>{title}</strong> <code>{oneLine(steps)}</code>
          </span>
          <span class="why">
            <Prose text={why} />
          </span>
        </button>
      ))}
      {!usable.length && (
        <p class="faint">
          {error ??
            (value && "Nothing more to suggest. Click a loop for all its steps, or let the tuner search.")}
        </p>
      )}
    </div>
  );
}
