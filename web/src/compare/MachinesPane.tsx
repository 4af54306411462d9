import { useState } from "preact/hooks";
import type { Bench, Setting, Variant } from "../api";
import { commands } from "../commands";
import { CommandButton } from "../controls/Command";
import { counted, formatSeconds } from "../format";
import { figuresOf, statusHere, statusOf } from "../state/outcomes";
import { select, selectedId } from "../state/selection";
import { edgeOf, livingVariants, ranked, resultOf, secondsOf, titleOf } from "../state/study";
import { branches } from "../tree/shown";

const rowsAtOnce = 100;

function Heading({ setting, isHere }: { setting: Setting; isHere: boolean }) {
  const { device, target, threads, sizes, peer } = setting;
  return (
    <>
      <span class="row">
        <strong class="clipped" title={device}>
          {device}
        </strong>
        {isHere && <span class="badge">here</span>}
      </span>
      <span class="muted clipped">{threads ? `${target}, ${counted(threads, "thread")}` : target}</span>
      <code class="muted clipped">{sizes}</code>
      <span class="muted clipped" title={setting.why_no_peer}>
        {peer ? `${peer.name}: ${formatSeconds(peer.seconds)}` : "No library timed"}
      </span>
    </>
  );
}

interface CellProps {
  variant: Variant;
  setting: Setting;
  isHere: boolean;
  fastest: Variant | undefined;
}

/** Its bar is as long as its share of that machine's best speed. */
function Timing({ variant, setting, isHere, fastest }: CellProps) {
  const result = resultOf(variant, setting.id);
  const { time, flops } = figuresOf(result);
  const status = isHere ? statusHere(variant) : statusOf(result);
  if (!result?.seconds) return <td class={`${status.tone}-text`}>{status.text}</td>;
  const share = (secondsOf(fastest, setting.id) ?? 0) / result.seconds;
  return (
    <td class={variant === fastest ? "is-best" : ""}>
      <div class="timing">
        <span>{time}</span>
        <span class="track">
          <span style={{ width: `${100 * share}%` }} />
        </span>
        <span class="muted">{flops}</span>
      </div>
    </td>
  );
}

/** Every variant's time in each setting of the study. */
export function MachinesPane({ bench }: { bench: Bench }) {
  const [order, setOrder] = useState(bench.setting);
  const [rowCount, setRowCount] = useState(rowsAtOnce);
  const shown = livingVariants.value.filter(({ id }) => branches.value.has(id));
  const settings = bench.settings
    .filter(({ id }) => id === bench.setting || shown.some((variant) => resultOf(variant, id)))
    .sort((a, b) => Number(b.id === bench.setting) - Number(a.id === bench.setting));
  const rankings = new Map(settings.map(({ id }) => [id, ranked(shown, id)]));
  const rows = [...new Set([...(rankings.get(order) ?? []), ...[...rankings.values()].flat(), ...shown])];

  return (
    <section class="pane machines-pane" aria-label="Machines">
      <header class="bar">
        <h2>Machines</h2>
        <span class="muted grow clipped">
          A column for each machine, target and set of sizes. Click one to sort by it.
        </span>
        <CommandButton command={commands().measureAll} />
      </header>
      {settings.length === 1 && (
        <p class="note">
          To see another machine beside this one, copy <code>{bench.study_file}</code> there, open it with{" "}
          <code>tilewright ui</code>, and press Measure again.
        </p>
      )}
      <div class="scrolls">
        <table class="grid" aria-label="Times by machine">
          <thead>
            <tr>
              <th scope="col">Variant</th>
              {settings.map((setting) => (
                <th scope="col" aria-sort={setting.id === order ? "ascending" : undefined}>
                  <button type="button" class="machine" onClick={() => setOrder(setting.id)}>
                    <Heading setting={setting} isHere={setting.id === bench.setting} />
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, rowCount).map((variant) => (
              <tr
                key={variant.id}
                aria-current={variant.id === selectedId.value}
                onClick={() => select(variant.id)}
              >
                <th scope="row" class="clipped">
                  <button type="button" class="link">
                    {titleOf(variant)}
                  </button>{" "}
                  <code>{edgeOf(variant)}</code>
                </th>
                {settings.map((setting) => (
                  <Timing
                    variant={variant}
                    setting={setting}
                    isHere={setting.id === bench.setting}
                    fastest={rankings.get(setting.id)?.[0]}
                  />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
        {rows.length > rowCount && (
          <button type="button" class="more-rows" onClick={() => setRowCount(rowCount + rowsAtOnce)}>
            Show more of the {counted(rows.length, "variant")}
          </button>
        )}
      </div>
    </section>
  );
}
