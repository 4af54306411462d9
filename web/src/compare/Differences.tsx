import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import type { Variant, VariantView } from "../api";
import { send } from "../client";
import { Loaded, Placeholder } from "../controls/States";
import { Tabs } from "../controls/Tabs";
import { useRemote } from "../state/remote";
import { titleOf } from "../state/study";
import { letterOf } from "./Letter";
import { SourceDiff } from "./SourceDiff";

const part = signal<"source" | "tree" | "schedule">("source");

function Diff({ views: [before, after] }: { views: [VariantView, VariantView] }) {
  const listingOf = (view: VariantView) =>
    part.value === "schedule"
      ? ({ text: view.schedule, first_line: 1, language: "schedule" } as const)
      : view[part.value];
  const [a, b] = [listingOf(before), listingOf(after)];
  if (!a || !b) return <Placeholder title="One of them has none">{(a ? after : before).problem}</Placeholder>;
  if (a.text === b.text) return <Placeholder title="No difference">Both have the same text.</Placeholder>;
  return <SourceDiff before={a} after={b} />;
}

/** Between any two of the compared variants. */
export function Differences({ compared }: { compared: Variant[] }) {
  const [picked, setPicked] = useState([0, compared.length - 1]);
  const [a = 0, b = 0] = picked.map((index) => compared[index]?.id);
  const views = useRemote(`views ${a} ${b}`, (signal) =>
    Promise.all([
      send("GET api/variants/:id", { id: a, signal }),
      send("GET api/variants/:id", { id: b, signal }),
    ]),
  );
  const chooser = (side: number, label: string) => (
    <select
      aria-label={label}
      value={picked[side]}
      onChange={({ currentTarget }) => setPicked(picked.with(side, Number(currentTarget.value)))}
    >
      {compared.map((variant, index) => (
        <option value={index}>{`${letterOf(index)}: ${titleOf(variant)}`}</option>
      ))}
    </select>
  );
  return (
    <section class="differences" aria-label="Differences">
      <header class="bar">
        <Tabs
          label="What to compare"
          state={part}
          tabs={{ source: "Source", tree: "Loops", schedule: "Steps" }}
        />
        <span class="grow" />
        {chooser(0, "Left side")}
        <span class="muted">against</span>
        {chooser(1, "Right side")}
      </header>
      <Loaded remote={views} waiting="Generating both…">
        {(both) => <Diff views={both} />}
      </Loaded>
    </section>
  );
}
