import { useErrorBoundary } from "preact/hooks";
import { failureOf } from "./client";
import { commands } from "./commands";
import { CommandButton, Menu } from "./controls/Command";
import { Prose } from "./controls/Prose";
import { Placeholder, Waiting } from "./controls/States";
import { Header } from "./Header";
import { Help } from "./Help";
import { KernelPage } from "./kernel/KernelPage";
import { notice } from "./state/notices";
import { selected } from "./state/selection";
import { bench, catalog, connection } from "./state/study";
import { isEditingKernel, isHelpOpen } from "./state/workspace";
import { Workbench } from "./Workbench";

function Trouble() {
  const state = connection.value;
  if (state !== "lost" && state !== "expired") return null;
  return (
    <p class="trouble" role="alert">
      {state === "expired" ? (
        "The server was started again. Open the new address that it printed."
      ) : (
        <>
          The server does not answer. If it has ended, run{" "}
          <code>tilewright ui {bench.value?.study_file}</code> and open the address that it prints.
        </>
      )}
      {bench.value && " All your work is in the study."}
    </p>
  );
}

function Notice() {
  const news = notice.value;
  const dismiss = { label: "Dismiss", icon: "close", run: () => (notice.value = null) } as const;
  return (
    <div role="status" aria-label="Notice">
      {news && (
        <div class={news.isError ? "notice error" : "notice"}>
          <p>
            <Prose text={news.text} />
          </p>
          {news.canUndo && <CommandButton command={commands().undo} />}
          <CommandButton command={dismiss} look="icon-only" />
        </div>
      )}
    </div>
  );
}

function Content() {
  const [error] = useErrorBoundary(console.error) as [unknown, unknown];
  if (error) {
    return (
      <Placeholder title="The page has met a fault">
        <p>All your work is in the study, so a reload loses nothing.</p>
        <code>{failureOf(error).error}</code>
      </Placeholder>
    );
  }
  if (!catalog.value || connection.value === "starting") return <Waiting>Connecting…</Waiting>;
  if (!bench.value || !selected.value || isEditingKernel.value) return <KernelPage catalog={catalog.value} />;
  return <Workbench bench={bench.value} variant={selected.value} />;
}

export function App() {
  return (
    <>
      <Header bench={isEditingKernel.value ? null : bench.value} />
      <Trouble />
      <Content />
      <Menu />
      <Notice />
      {isHelpOpen.value && <Help />}
    </>
  );
}
