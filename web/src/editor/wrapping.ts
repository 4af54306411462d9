// Long lines wrap, so that no access hides beyond the edge, and go on further in than they began.
import type { Extension } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";

const furtherIn = 3;

export const hangingWrap: Extension = [
  EditorView.lineWrapping,
  EditorView.decorations.compute(["doc"], ({ doc }) => {
    const indents = [];
    let start = 0;
    for (const line of doc.iterLines()) {
      const style = `--hang: ${Math.max(0, line.search(/\S/)) + furtherIn}ch`;
      indents.push(Decoration.line({ attributes: { style } }).range(start));
      start += line.length + 1;
    }
    return Decoration.set(indents);
  }),
];
