import type { Bench } from "./api";
import { send } from "./client";
import { commands } from "./commands";
import { CommandButton } from "./controls/Command";
import { Tabs } from "./controls/Tabs";
import { counted } from "./format";
import { comparedIds } from "./state/selection";
import { isTuning, livingVariants, resultOf } from "./state/study";
import { mainView } from "./state/workspace";

function Activity({ bench: { measuring, waiting, mode } }: { bench: Bench }) {
  const count = measuring.length + waiting.length;
  if (count === 0) {
    const untimed = livingVariants.value.filter(
      (variant) => variant.results.length && !resultOf(variant),
    ).length;
    if (!untimed) return null;
    return (
      <>
        <span class="muted clipped">{counted(untimed, "variant")} not timed here</span>
        <CommandButton command={commands().measureAll} look="quiet" />
      </>
    );
  }
  const stop = {
    label: "Empty the queue",
    icon: "close",
    run: () => send("POST api/measure/stop", { body: {} }),
  } as const;
  return (
    <>
      <span class="spinner" />
      <span class="muted clipped">
        {isTuning.value ? "After tuning:" : mode === "runs" ? "Timing" : "Checking"}{" "}
        {counted(count, "variant")}
      </span>
      {waiting.length > 0 && <CommandButton command={stop} look="icon-only" />}
    </>
  );
}

/** With no `bench`, only what does not need one. */
export function Header({ bench }: { bench: Bench | null }) {
  const { auto, tune, theme, help, editKernel } = commands();
  const setting = bench?.settings.find(({ id }) => id === bench.setting);
  const picked = comparedIds.value.length;
  const compare = <>Compare{picked > 0 && <span class="badge">{picked}</span>}</>;
  return (
    <header class="top-bar">
      <div class="row identity">
        <img src="icon.svg" alt="" width={18} height={18} />
        <strong class="clipped">{bench ? bench.form.name : "Tilewright"}</strong>
        {bench && setting && (
          <button
            type="button"
            class="quiet setting"
            title={`${setting.device}\n${bench.study_file}`}
            onClick={editKernel.run}
          >
            <span class="clipped">{`${setting.target} · ${setting.sizes.replaceAll(/, ?/g, " ")}`}</span>
          </button>
        )}
      </div>
      {bench && (
        <Tabs
          label="View"
          state={mainView}
          tabs={{ code: "Code", tree: "Tree", compare, machines: "Machines" }}
        />
      )}
      <div class="row grow activity">{bench && <Activity bench={bench} />}</div>
      {bench && <CommandButton command={tune} />}
      {bench && <CommandButton command={auto} look="primary" />}
      <CommandButton command={theme} look="icon-only" />
      <CommandButton command={help} look="icon-only" />
    </header>
  );
}
