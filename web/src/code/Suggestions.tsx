import type { Id } from "../api";
import { send } from "../client";
import { applySteps } from "../state/edits";
import { reportFailure } from "../state/notices";
import { useRemote } from "../state/remote";
import { Prose } from "./Refused";
import { oneLine } from "./StepMenu";

/** The few steps that are most worth trying next. */
export function Suggestions({ variant }: { variant: Id }) {
  const { value, error } = useRemote(
    `suggestions ${variant}`,
    (signal) => send("GET api/variants/:id/offers", { id: variant, query: {}, signal }),
    100,
  );
  const usable = (value?.offers ?? []).flatMap(({ title, explanation, choices: [choice] }) =>
    choice && !choice.refusal ? [{ title, steps: choice.steps, why: choice.advice || explanation }] : [],
  );
  return (
    <div class="suggestions" role="group" aria-label="Suggested steps">
      {usable.slice(0, 3).map(({ title, steps, why }) => (
        <button
          type="button"
          title={`${oneLine(steps)}\n${why}`}
          onClick={() => reportFailure(applySteps(variant, steps))}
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
