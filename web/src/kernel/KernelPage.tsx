import { useEffect, useState } from "preact/hooks";
import type { Catalog, KernelForm } from "../api";
import { Icon } from "../controls/Icon";
import { reportFailure } from "../state/notices";
import { bench } from "../state/study";
import { blankForm, Draft } from "./draft";
import { KernelFields } from "./KernelFields";
import "./kernel.css";

/** Where a kernel is picked or written. */
export function KernelPage({ catalog }: { catalog: Catalog }) {
  const [draft] = useState(() => new Draft(bench.peek()?.form ?? blankForm));
  useEffect(() => draft.watch(), []);

  const { target, instructions } = draft.fields.value;
  const load = (form: Partial<KernelForm>) => draft.load({ ...blankForm, ...form, target });
  const loadFile = async (file: File) => {
    const name = file.name.replace(/\.\w+$/, "").replace(/\W|^(?=\d)/g, "_");
    load({ name, instructions: (await file.text()).replace(/\r\n?/g, "\n") });
  };

  return (
    <main class="kernel-page">
      <nav class="examples" aria-label="Examples">
        <div class="row">
          <button type="button" onClick={() => load({})}>
            <Icon name="plus" />
            Blank
          </button>
          <label class="button">
            Open a .tw file…
            <input
              type="file"
              accept=".tw"
              class="unseen"
              onChange={({ currentTarget }) => {
                const file = currentTarget.files?.[0];
                if (file) reportFailure(loadFile(file));
                currentTarget.value = "";
              }}
            />
          </label>
        </div>
        <h3>Examples</h3>
        {catalog.examples.map(({ title, summary, form }) => (
          <button
            type="button"
            class="example"
            aria-pressed={form.instructions === instructions}
            onClick={() => load(form)}
          >
            <strong>{title}</strong>
            <span class="muted">{summary}</span>
          </button>
        ))}
      </nav>
      <KernelFields draft={draft} targets={catalog.targets} />
    </main>
  );
}
