import type { Variant } from "../api";
import { Placeholder } from "../controls/States";
import { formatSeconds } from "../format";
import { select } from "../state/selection";
import { catalog, pathTo, secondsOf } from "../state/study";

/** By the number of steps that it has, each variant on the way whose schedule is the start of this one's. */
function milestones(variant: Variant, stepCount: number): Map<number, Variant> {
  const found = new Map<number, Variant>();
  for (const ancestor of pathTo(variant.id).reverse()) {
    if (!found.has(stepCount)) found.set(stepCount, ancestor);
    if (ancestor.steps_dropped) break;
    stepCount -= ancestor.steps.length;
  }
  return found;
}

/** Each step, with the comment that stands above it. */
function stepsOf(schedule: string): { step: string; reason: string }[] {
  return [...schedule.matchAll(/((?:^ *#.*\n)*)^ *([^#\s][^#\n]*)/gm)].map(([, comment = "", step = ""]) => ({
    step: step.trim(),
    reason: comment.replace(/^ *#/gm, "").trim(),
  }));
}

/** The whole schedule, with what each step does and the time after it. */
export function StepList({ variant, schedule }: { variant: Variant; schedule: string }) {
  const steps = stepsOf(schedule);
  if (!steps.length) {
    return <Placeholder title="No steps yet">This variant runs the loops as they are written.</Placeholder>;
  }
  const reached = milestones(variant, steps.length);
  const summaries = new Map(catalog.value?.steps.map(({ name, summary }) => [name, summary]));
  return (
    <ol class="step-list scrolls" aria-label="Steps of the variant">
      {steps.map(({ step, reason }, index) => {
        const after = reached.get(index + 1);
        const seconds = secondsOf(after);
        return (
          <li>
            {reason && <p class="reason">{reason}</p>}
            <div class="step">
              <span class="faint">{index + 1}</span>
              <div>
                <code>{step}</code>
                <p class="muted">{summaries.get(step.split(" ")[0] ?? "")}</p>
              </div>
              <span>{seconds !== null && formatSeconds(seconds)}</span>
              {after && after !== variant && (
                <button type="button" class="link" onClick={() => select(after.id)}>
                  #{after.id}
                </button>
              )}
            </div>
          </li>
        );
      })}
    </ol>
  );
}
