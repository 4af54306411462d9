import type { Variant } from "../api";
import { commands, exportCommands, variantCommands } from "../commands";
import { CommandButton, MenuButton } from "../controls/Command";
import { Icon } from "../controls/Icon";
import { Tabs } from "../controls/Tabs";
import { edgeOf, titleOf } from "../state/study";
import { codeView } from "../state/workspace";

export function VariantBar({ variant }: { variant: Variant }) {
  return (
    <header class="bar variant-bar">
      <Tabs
        label="What to show"
        state={codeView}
        tabs={{ both: "Both", loops: "Loops", source: "Source", schedule: "Steps" }}
      />
      <code class="muted grow clipped" title={`${titleOf(variant)}: ${edgeOf(variant)}`}>
        {edgeOf(variant)}
      </code>
      <CommandButton command={commands().compare} look="icon-only" />
      <MenuButton label="Export" commands={exportCommands} look="quiet">
        <Icon name="download" />
        Export
      </MenuButton>
      <MenuButton label="More for this variant" commands={variantCommands} look="icon-only">
        <Icon name="more" />
      </MenuButton>
    </header>
  );
}
