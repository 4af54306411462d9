import { search, searchKeymap } from "@codemirror/search";
import { EditorView, keymap, lineNumbers, scrollPastEnd } from "@codemirror/view";
import { useSignalEffect } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Id, Listing } from "../api";
import { reading, useEditor } from "../editor/useEditor";
import { clickablePlaces, light, setPlaces } from "./places";
import { opened, pointed } from "./pointing";

/** The loop tree or the generated source. Its language must not change. */
export function ListingView({ variant, listing }: { variant: Id; listing: Listing }) {
  const isSource = listing.language !== "tree";
  const { ref, editor } = useEditor("", () => [
    reading(listing.language, isSource ? "Generated source" : "Loop tree"),
    clickablePlaces,
    search({ top: true }),
    keymap.of(searchKeymap),
    isSource ? [lineNumbers(), scrollPastEnd()] : [],
  ]);
  const firstLine = useRef(1);

  useLayoutEffect(() => {
    // Steps add helpers above the kernel, so the reader's place is kept relative to its start.
    const { doc } = editor.state;
    const topLine = doc.lineAt(editor.lineBlockAtHeight(editor.scrollDOM.scrollTop).from).number;
    const insert = editor.state.toText(listing.text);
    const wanted = listing.first_line + Math.max(0, topLine - firstLine.current);
    const top = insert.line(wanted + 8 < insert.lines ? wanted : Math.min(listing.first_line, insert.lines));
    firstLine.current = listing.first_line;
    editor.dispatch({
      changes: { from: 0, to: doc.length, insert },
      selection: { anchor: top.from },
      effects: setPlaces(variant, listing.spans, isSource),
    });
    // By itself, or the position would be clipped to the length of the old text.
    const yMargin = top.number === 1 ? 8 : 2;
    editor.dispatch({ effects: EditorView.scrollIntoView(top.from, { y: "start", yMargin }) });
    pointed.value = null;
  }, [listing]);

  useSignalEffect(() => {
    const place = (opened.value ?? pointed.value)?.place ?? null;
    queueMicrotask(() => light(editor, place)); // the editor may be in the midst of an update
  });

  return <div ref={ref} class="listing" data-variant={variant} />;
}
