import type { Bench, Variant } from "../api";
import { commands } from "../commands";
import { CommandButton, perform } from "../controls/Command";
import { Icon } from "../controls/Icon";
import { Prose } from "../controls/Prose";
import { formatRatio, sentence } from "../format";
import { figuresOf, statusHere, statusOf } from "../state/outcomes";
import { resultOf, rootId, secondsOf, titleOf, variants } from "../state/study";
import { isRenaming } from "../state/workspace";
import { NameInput } from "./NameInput";

const authors = new Map([
  ["user", "hand"],
  ["recipe", "Auto"],
]);

/** "2.50× faster than its parent". */
function Gain({ variant, over, name }: { variant: Variant; over: Variant | undefined; name: string }) {
  const [now, before] = [secondsOf(variant), secondsOf(over)];
  if (now === null || before === null) return null;
  const ratio = before / now;
  if (Math.abs(Math.log(ratio)) < 0.03) return <li>About as fast as {name}</li>;
  return (
    <li>
      <strong class={ratio > 1 ? "good-text" : "bad-text"}>
        {ratio > 1 ? `${formatRatio(ratio)} faster` : `${formatRatio(1 / ratio)} slower`}
      </strong>{" "}
      than {name}
    </li>
  );
}

function Note({ bench: { note, mode } }: { bench: Bench }) {
  if (mode === "runs") {
    return (
      <p class="note warn">
        <Prose text={note} />
      </p>
    );
  }
  return (
    <details class="note">
      <summary>This target is only simulated here</summary>
      <Prose text={note} />
    </details>
  );
}

export function Summary({ variant, bench }: { variant: Variant; bench: Bench }) {
  const result = resultOf(variant);
  const status = statusHere(variant);
  const { time, flops, peak, peer } = figuresOf(result);
  const setting = bench.settings.find(({ id }) => id === bench.setting);
  const peerName = setting?.peer?.name;
  const [rate, rateUnit = "FLOP/s"] = flops?.split(" ") ?? [];
  const tiles = [
    [time, "a call", "The time of one call"],
    [rate, rateUnit, "The kernel's floating-point operations in a second"],
    [peak, "of peak", "Its share of the most that this machine's arithmetic and memory allow"],
    [
      peer,
      peerName?.split(" ")[0] ?? "library",
      peerName
        ? `Its speed over that of ${peerName}: above 1 is faster`
        : `No library has been timed${setting?.why_no_peer ? `: ${setting.why_no_peer}` : ""}`,
    ],
  ];
  const elsewhere = bench.settings.filter(({ id }) => id !== bench.setting && resultOf(variant, id));
  return (
    <section class="summary" aria-label="Result">
      <div class="row">
        {isRenaming.value ? (
          <NameInput key={variant.id} variant={variant} />
        ) : (
          <button
            type="button"
            class="variant-name"
            title="Name it (N)"
            onClick={() => perform(commands().rename)}
          >
            <h2 class="clipped">{titleOf(variant)}</h2>
            <Icon name="edit" />
          </button>
        )}
        {variant.parent !== null && !isRenaming.value && (
          <span class="faint clipped">by {authors.get(variant.proposer) ?? variant.proposer}</span>
        )}
        <span class={`badge ${status.tone}`}>{status.text}</span>
        <CommandButton command={commands().measure} look="icon-only" />
      </div>
      {bench.mode === "runs" && (
        <dl class="tiles">
          {tiles.map(([value, label, meaning]) => (
            <div title={meaning}>
              <dd class={value ? "" : "faint"}>{value ?? "–"}</dd>
              <dt class="clipped">{label}</dt>
            </div>
          ))}
        </dl>
      )}
      <ul class="muted">
        {variant.parent !== rootId && (
          <Gain variant={variant} over={variants.value.get(variant.parent ?? 0)} name="its parent" />
        )}
        {variant.parent !== null && (
          <Gain variant={variant} over={variants.value.get(rootId)} name="the kernel as written" />
        )}
        {elsewhere.map(({ id, device, target, sizes }) => (
          <li class="clipped" title={`${device}, ${target}, ${sizes}`}>
            <strong>{figuresOf(resultOf(variant, id)).time ?? statusOf(resultOf(variant, id)).text}</strong>{" "}
            on {device}, {sizes}
          </li>
        ))}
      </ul>
      {result?.reason && (
        <p class={`note ${statusOf(result).tone}`}>
          <Prose text={sentence(result.reason)} />
        </p>
      )}
      {bench.note && <Note bench={bench} />}
    </section>
  );
}
