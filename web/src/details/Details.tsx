import { useRef, useState } from "preact/hooks";
import type { Bench, Variant } from "../api";
import { send } from "../client";
import { Loaded } from "../controls/States";
import { AccessTable, ProfileView, Roofline, StatisticsView } from "../insight";
import { reportFailure } from "../state/notices";
import { useAccesses, useRemote } from "../state/remote";
import { view } from "../state/selection";
import { resultOf, secondsOf, titleOf } from "../state/study";
import { Summary } from "./Summary";
import "./details.css";

function Counters({ variant: { id }, bench }: { variant: Variant; bench: Bench }) {
  const [isRunning, setRunning] = useState(false);
  const profile = view.value?.id === id ? view.value.profile : null;
  if (!profile && !bench.can_profile) return null;
  const run = async () => {
    setRunning(true);
    try {
      const measured = await send("POST api/variants/:id/profile", { id, body: {} });
      if (view.value?.id === id) view.value = { ...view.value, profile: measured };
    } finally {
      setRunning(false);
    }
  };
  return (
    <section class="counters">
      {profile ? <ProfileView profile={profile} /> : <h3>Hardware counters</h3>}
      {bench.can_profile && (
        <button type="button" disabled={isRunning} onClick={() => reportFailure(run())}>
          {isRunning ? "Profiling…" : profile ? "Profile again" : "Profile with Nsight Compute"}
        </button>
      )}
    </section>
  );
}

function Accesses({ variant }: { variant: Variant }) {
  const accesses = useAccesses(variant.id);
  return (
    <Loaded remote={accesses} waiting="Simulating…">
      {(patterns) => <AccessTable patterns={patterns} />}
    </Loaded>
  );
}

function Counts({ variant }: { variant: Variant }) {
  const { id } = variant;
  const [showsAccesses, setShowsAccesses] = useState(false);
  // A new share of the peak may mean that the roofs have moved. The old figures stay until that is known.
  const asked = useRemote(
    `statistics ${id} ${resultOf(variant)?.share_of_peak ?? ""}`,
    (signal) => send("GET api/variants/:id/statistics", { id, signal }),
    250,
  );
  const last = useRef({ id, value: asked.value });
  if (asked.value || last.current.id !== id) last.current = { id, value: asked.value };
  const statistics = { ...asked, value: last.current.value };
  return (
    <Loaded remote={statistics} waiting="Counting operations and bytes…">
      {(figures) => (
        <>
          <h3>Roofline</h3>
          <Roofline
            points={[{ id, label: titleOf(variant), statistics: figures, seconds: secondsOf(variant) }]}
          />
          <StatisticsView statistics={figures} />
          <details
            open={showsAccesses}
            onToggle={({ currentTarget }) => setShowsAccesses(currentTarget.open)}
          >
            <summary>Every access</summary>
            {showsAccesses && <Accesses variant={variant} />}
          </details>
        </>
      )}
    </Loaded>
  );
}

export function Details({ variant, bench }: { variant: Variant; bench: Bench }) {
  const outcome = resultOf(variant)?.outcome;
  const hasCode = outcome !== "refused" && outcome !== "unfit";
  return (
    <div class="side-content scrolls">
      <Summary variant={variant} bench={bench} />
      {hasCode && <Counters key={variant.id} variant={variant} bench={bench} />}
      {hasCode && <Counts variant={variant} />}
    </div>
  );
}
