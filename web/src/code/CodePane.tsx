import type { Variant, VariantView } from "../api";
import { Prose } from "../controls/Prose";
import { Splitter } from "../controls/Splitter";
import { Placeholder, Waiting } from "../controls/States";
import { languageNames } from "../editor/languages";
import { isPlanning, pendingSteps } from "../state/edits";
import { view, viewError } from "../state/selection";
import { codeView, remembered } from "../state/workspace";
import { ListingView } from "./ListingView";
import { typedSteps } from "./pointing";
import { StepInput } from "./StepInput";
import { StepList } from "./StepList";
import { Suggestions } from "./Suggestions";
import { VariantBar } from "./VariantBar";
import "./code.css";

const loopsShare = remembered("loops share", 42);

function Listings({ shown: { id, tree, source, problem, comment } }: { shown: VariantView }) {
  const which = codeView.value;
  const missing = (title: string) => (
    <Placeholder title={title}>
      <p>
        <Prose text={problem} />
      </p>
    </Placeholder>
  );
  return (
    <div class="listings">
      {which !== "source" && (
        <section class="loops" style={{ flex: which === "both" ? `0 0 ${loopsShare.value}%` : 1 }}>
          <header>
            <h3>Loop tree</h3>
            <span class="clipped" title={comment}>
              {comment || "Click a loop or an array for its steps. Hover over an array for its pattern."}
            </span>
          </header>
          {tree ? <ListingView variant={id} listing={tree} /> : missing("No loop tree")}
        </section>
      )}
      {which === "both" && (
        <Splitter label="Height of the loop tree" share={loopsShare} orientation="horizontal" />
      )}
      {which !== "loops" && (
        <section class="source">
          <header>
            <h3>Generated {source ? languageNames[source.language] : "source"}</h3>
          </header>
          {source ? (
            <ListingView key={source.language} variant={id} listing={source} />
          ) : (
            missing("No source")
          )}
        </section>
      )}
    </div>
  );
}

function Content({ variant }: { variant: Variant }) {
  const shown = view.value;
  if (viewError.value)
    return <Placeholder title="This variant cannot be shown">{viewError.value}</Placeholder>;
  if (shown && codeView.value !== "schedule") return <Listings shown={shown} />;
  if (shown?.id === variant.id) return <StepList variant={variant} schedule={shown.schedule} />;
  return <Waiting>Applying its steps…</Waiting>;
}

export function CodePane({ variant }: { variant: Variant }) {
  const isStale = !viewError.value && view.value?.id !== variant.id;
  return (
    <section class="pane code-pane" aria-label="Code">
      <VariantBar variant={variant} />
      <div class="code-content" aria-busy={isStale || pendingSteps.value > 0 || isPlanning.value}>
        <Content variant={variant} />
      </div>
      <footer>
        {!typedSteps.value.trim() && <Suggestions variant={variant.id} />}
        <StepInput variant={variant.id} />
      </footer>
    </section>
  );
}
