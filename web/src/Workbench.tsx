import type { Bench, Variant } from "./api";
import { CodePane } from "./code/CodePane";
import { Popovers } from "./code/Popovers";
import { ComparePane } from "./compare/ComparePane";
import { MachinesPane } from "./compare/MachinesPane";
import { Splitter } from "./controls/Splitter";
import { Tabs } from "./controls/Tabs";
import { Details } from "./details/Details";
import { Mathematics } from "./kernel/Mathematics";
import { isTuning } from "./state/study";
import { mainView, remembered, sideView } from "./state/workspace";
import { TreePane } from "./tree/TreePane";
import { TunerPanel } from "./tuner/TunerPanel";

const leftShare = remembered("left share", 30.5);
const rightShare = remembered("right share", 25);

export function Workbench({ bench, variant }: { bench: Bench; variant: Variant }) {
  const shown = mainView.value;
  const tuner = <>Tuner{isTuning.value && <span class="spinner" />}</>;
  return (
    <main class="workbench">
      <div class="pane" style={{ flex: shown === "tree" ? 1 : `0 1 ${leftShare.value}%` }}>
        <Mathematics text={bench.kernel_text} />
        <TreePane key={bench.study_file} />
      </div>
      {shown !== "tree" && <Splitter label="Width of the tree" share={leftShare} orientation="vertical" />}
      {shown === "code" && <CodePane variant={variant} />}
      {shown === "compare" && <ComparePane variant={variant} />}
      {shown === "machines" && <MachinesPane bench={bench} />}
      {(shown === "code" || shown === "tree") && (
        <>
          <Splitter label="Width of the statistics" share={rightShare} orientation="vertical" isFromEnd />
          <aside class="pane side" style={{ flex: `0 1 ${rightShare.value}%` }}>
            <header class="bar">
              <Tabs label="Side panel" state={sideView} tabs={{ statistics: "Statistics", tuner }} />
            </header>
            {sideView.value === "tuner" ? (
              <TunerPanel variant={variant} tuner={bench.tuner} />
            ) : (
              <Details variant={variant} bench={bench} />
            )}
          </aside>
        </>
      )}
      {shown === "code" && <Popovers />}
    </main>
  );
}
