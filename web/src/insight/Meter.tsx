/** A thin bar for a share from 0 to 1. The figure itself stands beside it. */
export function Meter({ share, isStressed = true }: { share: number; isStressed?: boolean }) {
  return (
    <span class={`insight-meter ${isStressed ? "is-stressed" : ""}`} aria-hidden="true">
      <span style={{ width: `${100 * Math.min(share, 1)}%` }} />
    </span>
  );
}
