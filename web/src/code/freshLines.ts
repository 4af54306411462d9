// Marks the lines of a listing that the last steps wrote.
import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import { changedLines } from "../editor/diff";

const freshMark = Decoration.line({ class: "fresh" });

/** Takes the positions at which the lines start. */
export const markFresh = StateEffect.define<number[]>();

export const freshLines = StateField.define({
  create: () => Decoration.none,
  update(marks, { effects }) {
    const starts = effects.find((effect) => effect.is(markFresh))?.value;
    return starts ? Decoration.set(starts.map((start) => freshMark.range(start))) : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

export function startsOfNewLines(before: Text, after: Text): number[] {
  return changedLines(before.toString(), after.toString()).flatMap(({ fromB, toB }) =>
    Array.from({ length: toB - fromB }, (_, index) => after.line(fromB + index + 1).from),
  );
}
