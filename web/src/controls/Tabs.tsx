import type { Signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { moveFocus } from "./Popover";

interface Props<Name extends string> {
  label: string;
  state: Signal<Name>;
  tabs: Record<Name, ComponentChildren>;
}

export function Tabs<Name extends string>({ label, state, tabs }: Props<Name>) {
  return (
    <div
      class="tabs"
      role="tablist"
      aria-label={label}
      onKeyDown={(event) => {
        const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
        if (by) moveFocus(event.currentTarget, "button", by);
      }}
    >
      {(Object.keys(tabs) as Name[]).map((name) => (
        <button
          type="button"
          role="tab"
          aria-selected={state.value === name}
          tabIndex={state.value === name ? 0 : -1}
          onFocus={() => (state.value = name)}
          onClick={() => (state.value = name)}
        >
          {tabs[name]}
        </button>
      ))}
    </div>
  );
}
