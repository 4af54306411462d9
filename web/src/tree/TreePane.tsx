import { commands, treeFilters } from "../commands";
import { CommandButton, MenuButton } from "../controls/Command";
import { Icon } from "../controls/Icon";
import { isSimulated, livingVariants } from "../state/study";
import { branches } from "./shown";
import { TreeView } from "./TreeView";
import "./tree.css";

function Legend() {
  if (isSimulated.value)
    return <footer class="legend">This target does not run here, so variants have no times.</footer>;
  return (
    <footer class="legend">
      <span>slow</span>
      <span class="ramp" />
      <span>fast</span>
      <span class="path" />
      <span>best path</span>
      <span class="grow clipped">FLOP/s · of peak · × library</span>
    </footer>
  );
}

export function TreePane() {
  const { fold, goToBest, fit, zoomIn, zoomOut } = commands();
  const count = livingVariants.value.length;
  const shown = branches.value.size;
  return (
    <section class="tree-pane" aria-label="Tree of variants">
      <header class="bar">
        <h2>Variants</h2>
        <span class="muted grow clipped" data-testid="variant-count">
          {shown < count && `${shown.toLocaleString("en")} of `}
          {count.toLocaleString("en")}
        </span>
        <CommandButton command={goToBest} look="icon-only" />
        <CommandButton command={fold} look="icon-only" />
        <MenuButton label="What the tree shows" commands={treeFilters} look="icon-only">
          <Icon name="filter" />
        </MenuButton>
        {[zoomOut, zoomIn, fit].map((command) => (
          <CommandButton command={command} look="icon-only" />
        ))}
      </header>
      <TreeView />
      {count === 1 && (
        <p class="tree-hint">
          Each step that you apply becomes a variant here,{" "}
          {isSimulated.value ? "checked in the simulator" : "checked and timed"}. Click a loop in the code, or
          press <strong>Auto</strong> to see how the compiler would do it.
        </p>
      )}
      <Legend />
    </section>
  );
}
