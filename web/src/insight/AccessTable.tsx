import { byWeight } from "./places";
import type { AccessPatterns } from "./types";
import { badgeClass, countText } from "./words";

/** The accesses of memory that run at all, the most frequent first. */
export function AccessTable({ patterns }: { patterns: AccessPatterns }) {
  const shown = patterns.accesses.filter(({ level, count }) => level !== "registers" && count.value > 0);
  if (shown.length === 0) return <p class="muted">It touches no memory.</p>;
  return (
    <table class="figures insight-accesses" aria-label="Accesses">
      <tbody>
        {shown.sort(byWeight).map((pattern) => (
          <tr title={`${pattern.text}\n${pattern.explanation}`}>
            <td class="clipped">
              <span class="muted">{pattern.kind}</span> <span class="mono">{pattern.name}</span>
            </td>
            <td class="muted">{countText(pattern.count)}</td>
            <td>
              <span class={badgeClass(pattern)}>{pattern.summary}</span>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
