import { counted, formatCount, formatPercent, formatSeconds } from "../format";
import { Meter } from "./Meter";
import type { Counter, Profile } from "./types";
import { decimalText } from "./words";

const formats: Record<Counter["unit"], (value: number) => string> = {
  share: formatPercent,
  seconds: formatSeconds,
  "bytes/s": (rate) => `${formatCount(rate)}${rate < 999.5 ? " " : ""}B/s`,
  ratio: decimalText,
  count: decimalText,
};

export function ProfileView({ profile: { device, kernels } }: { profile: Profile }) {
  return (
    <section class="insight-profile">
      <h3>Hardware counters</h3>
      {kernels.length === 0 && <p class="muted">It launches nothing to profile.</p>}
      {kernels.map(({ name, launches, counters }) => (
        <table class="figures" aria-label={`Counters of ${name}`}>
          <thead>
            <tr>
              <th class="mono" title={launches > 1 ? `The mean of ${counted(launches, "run")}` : ""}>
                {kernels.length > 1 && name}
              </th>
              <th scope="col">measured</th>
              <th scope="col">predicted</th>
            </tr>
          </thead>
          <tbody>
            {counters.map(({ label, unit, value, predicted }) => (
              <tr>
                <td>
                  {label}
                  {unit === "share" && <Meter share={value} />}
                </td>
                <td>{formats[unit](value)}</td>
                <td class="muted">{predicted !== null && formats[unit](predicted)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      ))}
      <p class="insight-caption">By Nsight Compute, on {device}.</p>
    </section>
  );
}
