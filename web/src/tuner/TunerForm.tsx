import { signal, type Signal } from "@preact/signals";
import { useState } from "preact/hooks";
import type { TunerRequest, Variant } from "../api";
import { failureOf, send } from "../client";
import { Icon } from "../controls/Icon";
import { Prose } from "../controls/Prose";
import { catalog, isTuning, titleOf } from "../state/study";
import { mainView } from "../state/workspace";

type Strategy = TunerRequest["strategy"];

const strategies: Record<Strategy, { label: string; summary: string }> = {
  search: {
    label: "Search",
    summary: "Turns the recipe's knobs and changes steps, building on the fastest.",
  },
  random: { label: "Random steps", summary: "Adds legal steps at random. A baseline." },
  meta: {
    label: "Model: guided",
    summary: "A language model proposes steps, with hints and the results so far.",
  },
  plain: {
    label: "Model: plain",
    summary: "A language model proposes schedules, with no hints or feedback.",
  },
  cot: { label: "Model: reasoning", summary: "A language model thinks aloud and then proposes a schedule." },
};

const strategy = signal<Strategy>("search");
const budget = signal("60");
const modelName = signal<string | undefined>(undefined);
const endpoint = signal<string | undefined>(undefined);

const bind = (state: Signal<string | undefined>, preset = "") => ({
  value: state.value ?? preset,
  required: true,
  onInput: ({ currentTarget }: { currentTarget: HTMLInputElement }) => (state.value = currentTarget.value),
});

export function TunerForm({ start }: { start: Variant }) {
  const [error, setError] = useState("");
  const preset = catalog.value?.model;
  const needsModel = strategy.value !== "search" && strategy.value !== "random";
  const name = bind(modelName, preset?.name);
  const address = bind(endpoint, preset?.endpoint);

  const submit = (event: Event) => {
    event.preventDefault();
    setError("");
    const model = needsModel ? { name: name.value, endpoint: address.value } : undefined;
    const body = { start: start.id, budget: Number(budget.value), strategy: strategy.value, model };
    const request = isTuning.value
      ? send("POST api/tuner/stop", { body: {} })
      : send("POST api/tuner/start", { body }).then(() => (mainView.value = "tree"));
    request.catch((failure: unknown) => setError(failureOf(failure).error));
  };

  return (
    <form class="tuner-form" onSubmit={submit}>
      <fieldset disabled={isTuning.value}>
        <label>
          Strategy
          <select
            value={strategy.value}
            onChange={({ currentTarget }) => (strategy.value = currentTarget.value as Strategy)}
          >
            {Object.entries(strategies).map(([value, { label }]) => (
              <option value={value}>{label}</option>
            ))}
          </select>
        </label>
        <label>
          Seconds
          <input type="number" min={1} max={86400} {...bind(budget)} />
        </label>
        <p class="muted wide">{strategies[strategy.value].summary}</p>
        {needsModel && (
          <>
            <label class="wide">
              Model
              <input {...name} />
            </label>
            <label class="wide">
              Endpoint (OpenAI-compatible)
              <input type="url" placeholder="http://127.0.0.1:8080/v1" {...address} />
            </label>
            <p class="muted wide">
              The kernel and its timings are sent there.{" "}
              {!preset?.has_key && "If it needs a key, set TILEWRIGHT_API_KEY before starting the workbench."}
            </p>
          </>
        )}
      </fieldset>
      <button type="submit" class={isTuning.value ? "" : "primary"}>
        <Icon name={isTuning.value ? "stop" : "play"} />
        <span class="clipped">
          {isTuning.value
            ? "Stop"
            : `Start from ${start.parent === null ? "the kernel as written" : titleOf(start)}`}
        </span>
      </button>
      {error && (
        <p class="note bad" role="alert">
          <Prose text={error} />
        </p>
      )}
    </form>
  );
}
