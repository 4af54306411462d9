import {
  acceptCompletion,
  autocompletion,
  closeCompletion,
  completionStatus,
  type CompletionContext,
} from "@codemirror/autocomplete";
import { Prec } from "@codemirror/state";
import { EditorView, keymap, tooltips } from "@codemirror/view";
import { useEffect, useState } from "preact/hooks";
import type { Failure, Id } from "../api";
import { failureOf, send } from "../client";
import { Refused } from "../controls/Prose";
import { useEditor, writing } from "../editor/useEditor";
import { applySteps } from "../state/edits";
import { selectedId, view } from "../state/selection";
import { catalog } from "../state/study";
import { typedSteps } from "./pointing";

/** A step's name where one starts, and after it the names in the loop tree. */
function complete(context: CompletionContext) {
  const word = context.matchBefore(/\w*/);
  if (!word || (!word.text && !context.explicit) || /^\d/.test(word.text)) return null;
  if (/(^|[;\n])\s*$/.test(context.state.sliceDoc(0, word.from))) {
    const steps = catalog.value?.steps ?? [];
    return {
      from: word.from,
      options: steps.map(({ name, summary }, rank) => ({ label: name, detail: summary, boost: -rank })),
    };
  }
  const spans = view.value?.tree?.spans ?? [];
  const kinds = new Map([
    ...spans.map(({ statement }) => [statement, "statement"] as const),
    ...spans.map(({ name, kind }) => [name, kind === "loop" ? "loop" : "array"] as const),
  ]);
  const options = [...kinds].flatMap(([label, detail]) => (label ? [{ label, detail }] : []));
  return kinds.has(word.text) ? null : { from: word.from, options };
}

function Usage({ text }: { text: string }) {
  const name = /(\w+)[^;\n]*$/.exec(text)?.[1];
  const step = catalog.value?.steps.find((known) => known.name === name);
  return step ? (
    <p class="muted">
      <code>{step.usage}</code> {step.summary}
    </p>
  ) : null;
}

/** Steps as text, which are proved while they are typed. */
export function StepInput({ variant }: { variant: Id }) {
  const text = typedSteps.value;
  const [failure, setFailure] = useState<Failure | null>(null);
  const [isCompleting, setCompleting] = useState(false);
  const mistake = isCompleting ? null : failure; // half a word is none yet

  const submit = (): boolean => {
    const steps = typedSteps.value;
    closeCompletion(editor);
    if (!steps.trim() || selectedId.value === undefined) return true;
    applySteps(selectedId.value, steps).then(
      () => typedSteps.value === steps && (typedSteps.value = ""),
      (error: unknown) => setFailure(failureOf(error)),
    );
    return true;
  };

  const { ref, editor } = useEditor(text, () => [
    writing("schedule", "Steps to add", "Or type steps: split i 64; reorder i0 j i1", (typed) => {
      typedSteps.value = typed;
    }),
    autocompletion({ override: [complete], icons: false, aboveCursor: true }),
    EditorView.updateListener.of(({ state }) => setCompleting(completionStatus(state) === "active")),
    tooltips({ position: "fixed" }),
    Prec.high(
      keymap.of([
        { key: "Enter", run: submit },
        { key: "Tab", run: acceptCompletion },
      ]),
    ),
  ]);

  useEffect(() => {
    setFailure(null);
    if (!text.trim()) return undefined;
    const request = new AbortController();
    const timer = setTimeout(() => {
      send("POST api/variants/:id/check", {
        id: variant,
        body: { steps: text },
        signal: request.signal,
      }).then(
        ({ refusal }) => setFailure(refusal && { error: refusal.reason, refusal }),
        () => undefined, // applying the steps will say what is wrong
      );
    }, 500);
    return () => {
      clearTimeout(timer);
      request.abort();
    };
  }, [text, variant]);

  return (
    <div
      class="step-input"
      onKeyDown={(event) => event.key === "Escape" && !event.defaultPrevented && editor.contentDOM.blur()}
    >
      {text.trim() !== "" && (
        <div class="above-input scrolls">
          {mistake && (
            <p class="bad-text" role="alert">
              {mistake.refusal?.step && <code>{mistake.refusal.step}: </code>}
              {mistake.refusal ? <Refused refusal={mistake.refusal} /> : mistake.error}
            </p>
          )}
          <Usage text={text} />
        </div>
      )}
      <div key="box" class="row">
        <div ref={ref} class={`editor-field grow ${mistake ? "has-error" : ""}`} />
        <button type="button" disabled={!text.trim()} onClick={submit}>
          Apply
        </button>
      </div>
    </div>
  );
}
