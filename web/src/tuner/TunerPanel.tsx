import type { Tuner, Variant } from "../api";
import { commands } from "../commands";
import { CommandButton } from "../controls/Command";
import { Prose } from "../controls/Prose";
import { Placeholder } from "../controls/States";
import { counted, formatRatio } from "../format";
import { figuresOf } from "../state/outcomes";
import { select } from "../state/selection";
import { edgeOf, isSimulated, isTuning, ranking, resultOf, titleOf, variants } from "../state/study";
import { ProgressPlot } from "./ProgressPlot";
import { TunerForm } from "./TunerForm";
import "./tuner.css";

const stages: Record<Tuner["stage"], string> = {
  starting: "Starting",
  searching: "Searching",
  finals: "Timing the fastest again",
  finished: "Finished",
  stopped: "Stopped",
  failed: "Failed",
};

function Progress({ tuner }: { tuner: Tuner }) {
  const { stage, request, seconds, trials, model_calls, speedup, messages } = tuner;
  const leader = variants.value.get(tuner.best ?? 0);
  return (
    <section class="tuner-progress" aria-label="Progress">
      <div class="row">
        <strong class="grow" role="status">
          {stages[stage]}
        </strong>
        <span class="muted">
          {counted(trials, "trial")}
          {model_calls > 0 && `, ${counted(model_calls, "call")}`}, {Math.round(seconds)} s
        </span>
      </div>
      {isTuning.value && <progress max={request.budget} value={seconds} />}
      {(stage !== "failed" || trials > 0) && <ProgressPlot tuner={tuner} />}
      {leader && (
        <p>
          {stage === "finished" ? "The winner is " : "The best so far is "}
          <button type="button" class="link" onClick={() => select(leader.id)}>
            {titleOf(leader)}
          </button>
          {speedup > 0 && `, at ${formatRatio(speedup)} the recipe's speed`}.
        </p>
      )}
      {messages.map((message) => (
        <p class={stage === "failed" ? "note bad" : "note warn"}>
          <Prose text={message} />
        </p>
      ))}
    </section>
  );
}

export function TunerPanel({ variant, tuner }: { variant: Variant; tuner: Tuner | null }) {
  if (isSimulated.value) {
    return (
      <Placeholder title="Nothing can be timed here">
        <p>
          The tuner times what it tries, and this target does not run on this machine. Open the study on one
          where it does.
        </p>
        <p>
          <CommandButton command={{ ...commands().editKernel, label: "Change the target" }} />
        </p>
      </Placeholder>
    );
  }
  return (
    <div class="tuner side-content scrolls">
      <TunerForm start={variant} />
      {tuner ? (
        <Progress tuner={tuner} />
      ) : (
        <p class="muted">
          Each trial is proved, checked and timed, and joins the tree. Stop at any time: nothing is lost.
        </p>
      )}
      {ranking.value.length > 1 && (
        <section class="leaders">
          <h3>Fastest in the study</h3>
          {ranking.value.slice(0, 6).map((leader) => (
            <button
              type="button"
              class="quiet"
              aria-current={leader.id === variant.id}
              onClick={() => select(leader.id)}
            >
              <span class="clipped">{titleOf(leader)}</span>
              <code class="muted grow clipped">{edgeOf(leader)}</code>
              <strong>{figuresOf(resultOf(leader)).time}</strong>
            </button>
          ))}
        </section>
      )}
    </div>
  );
}
