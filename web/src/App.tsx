import { useErrorBoundary } from "preact/hooks";
import { failureOf } from "./client";
import { Prose } from "./controls/Prose";
import { commands } from "./commands";
import { CommandButton, Menu } from "./controls/Command";
import { Placeholder, Waiting } from "./controls/States";
import { Header } from "./Header";
import { Help } from "./Help";
import { KernelPage } from "./kernel/KernelPage";
import { notice } from "./state/notices";
import { selected } from "./state/selection";
import { bench, catalog, connection } from "./state/study";
import { isEditingKernel, isHelpOpen } from "./state/workspace";
import { Workbench } from "./Workbench";

const troubles: Partial<Record<typeof connection.value, string>> = {
  lost: "The server does not answer. All your work is in the study: if it has ended, run `tilewright ui` again and open the address that it prints.",
  expired:
    "The server was started again. Open the new address that it printed: all your work is in the study.",
};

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
  const trouble = troubles[connection.value];
  return (
    <>
      <Header bench={isEditingKernel.value ? null : bench.value} />
      {trouble && (
        <p class="trouble" role="alert">
          <Prose text={trouble} />
        </p>
      )}
      <Content />
      <Menu />
      <Notice />
      {isHelpOpen.value && <Help />}
    </>
  );
}
