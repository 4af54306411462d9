import { useState } from "preact/hooks";
import type { Catalog, KernelCheck, KernelForm } from "../api";
import { Prose } from "../controls/Prose";
import { bench, openKernel } from "../state/study";
import { isEditingKernel, mainView } from "../state/workspace";
import type { Draft } from "./draft";
import { CodeField, Field } from "./Field";

const precisions: Record<KernelForm["precision"], string> = {
  default: "As the types say",
  split: "split: f32 on tensor cores",
  tf32: "tf32: fewer digits",
};

function Arrays({ arrays }: Pick<KernelCheck, "arrays">) {
  return (
    <ul class="arrays" aria-label="Arrays">
      {arrays.map(({ name, type, shape, is_output }) => (
        <li>
          <span class="muted">{is_output ? "out" : "in"}</span>{" "}
          <code>{`${name}: ${type}[${shape.join(", ")}]`}</code>
        </li>
      ))}
    </ul>
  );
}

export function KernelFields({ draft, targets }: { draft: Draft; targets: Catalog["targets"] }) {
  const [isOpening, setOpening] = useState(false);
  const form = draft.fields.value;
  const check = draft.check.value;
  const mistakesIn = (name: keyof KernelForm) => check?.mistakes.filter(({ field }) => field === name) ?? [];
  const code = (name: "domain" | "instructions" | "types") => ({
    text: form[name],
    mistakes: mistakesIn(name),
    onChange: (text: string) => draft.set({ [name]: text }),
  });

  const open = async () => {
    setOpening(true);
    try {
      await draft.settle();
      await openKernel(draft.form.value);
      isEditingKernel.value = false;
      mainView.value = "code";
    } catch (error) {
      draft.fail(error);
    }
    setOpening(false);
  };
  const submit = (event: Event) => {
    event.preventDefault();
    event.stopPropagation();
    if (!isOpening) void open();
  };

  const target = form.target || targets[0]?.name;
  const known = targets.find(({ name }) => name === target);
  return (
    <form
      class="kernel-form"
      onSubmit={submit}
      onKeyDownCapture={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit(event);
      }}
    >
      <div class="kernel-fields">
        <h1>{bench.value ? "Change the kernel, its sizes or its target" : "What should be computed?"}</h1>
        <p class="muted">
          {bench.value
            ? "Other sizes or another target keep the tree. Other mathematics has a study of its own, and this one stays saved."
            : "Write the mathematics, or pick an example. Making it fast comes next, and never changes what you write here."}
        </p>
        <CodeField
          label="Domain"
          hint="The loops and their bounds."
          example="{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}"
          rows={1}
          {...code("domain")}
        />
        <CodeField
          label="Instructions"
          hint="One a line, in Loopy's language. A whole .tw file may be pasted here."
          example="c[i,j] = sum(k, a[i,k]*b[k,j])"
          rows={5}
          {...code("instructions")}
        />
        <CodeField
          label="Types"
          hint="Optional: inputs are f32, and shapes follow from the subscripts."
          example="a, b: f64"
          rows={1}
          {...code("types")}
        />
        <Field label="Sizes" hint="Variants are proved and timed at these." mistakes={mistakesIn("sizes")}>
          <div class="sizes">
            {draft.sizeNames.value.map((name) => (
              <label key={name}>
                <code>{name}</code>
                <input
                  inputMode="decimal"
                  value={draft.sizeOf(name)}
                  onInput={({ currentTarget }) => draft.setSize(name, currentTarget.value)}
                />
              </label>
            ))}
            {!draft.sizeNames.value.length && (
              <span class="faint">Each size and scalar of the kernel gets a box here.</span>
            )}
          </div>
        </Field>
        <div class="choices">
          <Field label="Target" mistakes={mistakesIn("target")}>
            <select
              aria-label="Target"
              value={target}
              onChange={({ currentTarget }) => draft.set({ target: currentTarget.value })}
            >
              {!known && <option>{target}</option>}
              {targets.map(({ name, description }) => (
                <option value={name}>{`${name} · ${description}`}</option>
              ))}
            </select>
            {known?.runs_here === false && (
              <p class="muted">
                It does not run here, so variants are checked in the simulator, and not timed.
              </p>
            )}
          </Field>
          <Field label="Precision" mistakes={mistakesIn("precision")}>
            <select
              aria-label="Precision"
              value={form.precision}
              onChange={({ currentTarget }) =>
                draft.set({ precision: currentTarget.value as KernelForm["precision"] })
              }
            >
              {Object.entries(precisions).map(([name, label]) => (
                <option value={name}>{label}</option>
              ))}
            </select>
          </Field>
          <Field label="Name" mistakes={mistakesIn("name")}>
            <input
              aria-label="Name"
              value={form.name}
              onInput={({ currentTarget }) => draft.set({ name: currentTarget.value })}
            />
          </Field>
        </div>
        {draft.error.value && (
          <p class="note bad" role="alert">
            <Prose text={draft.error.value} />
          </p>
        )}
      </div>
      <footer>
        <button type="submit" class="primary" title="Ctrl+Enter" disabled={isOpening}>
          Open in the workbench
        </button>
        {bench.value && (
          <button type="button" onClick={() => (isEditingKernel.value = false)}>
            Cancel
          </button>
        )}
        <Arrays arrays={check?.arrays ?? []} />
      </footer>
    </form>
  );
}
