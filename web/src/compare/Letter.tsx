export const seriesColour = (index: number) => `var(--series-${index + 1})`;
export const letterOf = (index: number) => "ABCD".charAt(index);

/** The mark of a compared variant. */
export function Letter({ index }: { index: number }) {
  return (
    <span class="letter" style={{ background: seriesColour(index) }}>
      {letterOf(index)}
    </span>
  );
}
