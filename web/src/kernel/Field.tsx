import { setDiagnostics, type Diagnostic } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Mistake } from "../api";
import { Prose } from "../controls/Prose";
import { useEditor, writing } from "../editor/useEditor";

export function Mistakes({ mistakes }: { mistakes: Mistake[] }) {
  return (
    <>
      {mistakes.map(({ line, message, is_warning }) => (
        <p class={is_warning ? "mistake warning" : "mistake"} role="alert">
          {line > 1 && `Line ${line}: `}
          <Prose text={message} />
        </p>
      ))}
    </>
  );
}

interface FieldProps {
  label: string;
  hint?: string;
  mistakes: Mistake[];
  children: ComponentChildren;
}

export function Field({ label, hint, mistakes, children }: FieldProps) {
  return (
    <div class="field" role="group" aria-label={`${label} field`}>
      <div class="field-label">
        <strong>{label}</strong> <span class="muted">{hint}</span>
      </div>
      {children}
      <Mistakes mistakes={mistakes} />
    </div>
  );
}

/** Underlines the word or sign at the mistake, or the last one if the line ends too early. */
function diagnosticOf({ line, column, message, is_warning }: Mistake, doc: Text): Diagnostic {
  const { from: start, text } = doc.line(Math.min(line, doc.lines));
  const offset = Math.max(0, Math.min(column, text.length) - 1);
  const length = /^(\w+|.?)/.exec(text.slice(offset))?.[0].length ?? 0;
  const from = start + offset;
  return { from, to: from + length, message, severity: is_warning ? "warning" : "error" };
}

interface CodeFieldProps extends Omit<FieldProps, "children"> {
  text: string;
  example: string;
  rows: number;
  onChange: (text: string) => void;
}

export function CodeField({ text, example, rows, onChange, ...field }: CodeFieldProps) {
  const { ref, editor } = useEditor(text, () => writing("kernel", field.label, example, onChange));

  useEffect(() => {
    const placed = field.mistakes.filter(({ line }) => line > 0);
    const diagnostics = placed.map((mistake) => diagnosticOf(mistake, editor.state.doc));
    editor.dispatch(setDiagnostics(editor.state, diagnostics));
  }, [JSON.stringify(field.mistakes)]);

  const hasError = field.mistakes.some(({ is_warning }) => !is_warning);
  return (
    <Field {...field}>
      <div
        ref={ref}
        class={hasError ? "editor-field has-error" : "editor-field"}
        style={{ "--rows": rows }}
      />
    </Field>
  );
}
