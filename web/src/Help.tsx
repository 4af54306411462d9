import { useLayoutEffect, useRef } from "preact/hooks";
import { commandGroups } from "./commands";
import { CommandButton, keyName, type Command } from "./controls/Command";
import { catalog } from "./state/study";
import { isHelpOpen } from "./state/workspace";

const gestures = [
  ["Arrows", "Move among variants, loops or choices"],
  ["Enter", "Open the steps there, or apply one"],
  ["Ctrl+F", "Find in the loop tree or the source"],
  ["Esc", "Close a menu, or leave the box of steps"],
];

function Keys({ title, rows }: { title: string; rows: string[][] }) {
  return (
    <section>
      <h3>{title}</h3>
      {rows.map(([key, label]) => (
        <p class="row">
          <span class="grow">{label}</span>
          <kbd>{key}</kbd>
        </p>
      ))}
    </section>
  );
}

export function Help() {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => ref.current?.showModal(), []);
  const close = () => ref.current?.close();
  return (
    <dialog
      ref={ref}
      class="help"
      aria-label="Keys"
      onClose={() => (isHelpOpen.value = false)}
      onClick={({ target }) => target === ref.current && close()}
    >
      <header class="bar">
        <h2 class="grow">Keys</h2>
        <CommandButton command={{ label: "Close", icon: "close", run: close }} look="icon-only" />
      </header>
      <div class="help-keys">
        {Object.entries(commandGroups).map(([title, group]) => (
          <Keys
            title={title}
            rows={Object.values<Command>(group()).flatMap(({ key, hint, label }) =>
              key ? [[keyName(key), hint ?? label]] : [],
            )}
          />
        ))}
        <Keys title="Where the focus is" rows={gestures} />
      </div>
      <footer class="muted">
        Tilewright {catalog.value?.version} ·{" "}
        <a href="licences.txt" target="_blank">
          Licences
        </a>
      </footer>
    </dialog>
  );
}
