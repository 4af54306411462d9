import type { Variant } from "../api";
import { Splitter } from "../controls/Splitter";
import { Placeholder } from "../controls/States";
import { comparedIds, mostCompared, toggleCompared } from "../state/selection";
import { variants } from "../state/study";
import { remembered } from "../state/workspace";
import { Differences } from "./Differences";
import { Figures } from "./Figures";
import "./compare.css";

const figuresShare = remembered("figures share", 44);

/** Until two are picked, the selected variant is set against the one that is, or else against its parent. */
export function ComparePane({ variant }: { variant: Variant }) {
  const picked = comparedIds.value;
  const other = picked.find((id) => id !== variant.id) ?? variant.parent ?? 0;
  const isPicked = picked.length >= 2;
  const compared = (isPicked ? picked : [other, variant.id]).flatMap((id) => variants.value.get(id) ?? []);
  const howTo = `Shift-click variants in the tree, or press C on them, to pick up to ${mostCompared}.`;

  return (
    <section class="pane compare-pane" aria-label="Comparison">
      <header class="bar">
        <h2>Compare</h2>
        <span class="muted grow clipped">{compared.length > 1 && howTo}</span>
        {picked.length > 0 && (
          <button type="button" class="quiet" onClick={() => (comparedIds.value = [])}>
            Clear
          </button>
        )}
      </header>
      {compared.length < 2 ? (
        <Placeholder title="Nothing to compare yet">{howTo}</Placeholder>
      ) : (
        <div class="comparison" style={{ "--figures": `${figuresShare.value}%` }}>
          <Figures compared={compared} onRemove={isPicked ? toggleCompared : undefined} />
          <Splitter label="Height of the figures" share={figuresShare} orientation="horizontal" />
          <Differences key={compared.length} compared={compared} />
        </div>
      )}
    </section>
  );
}
