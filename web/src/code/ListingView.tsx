import { search, searchKeymap } from "@codemirror/search";
import type { Text } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, scrollPastEnd } from "@codemirror/view";
import { useSignalEffect } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Id, Listing } from "../api";
import { reading, useEditor } from "../editor/useEditor";
import { pathTo } from "../state/study";
import { freshLines, markFresh, startsOfNewLines } from "./freshLines";
import { clickablePlaces, light, setPlaces } from "./places";
import { opened, pointed } from "./pointing";

const linesOfContext = 2;
/** After more, nearly every line is new. */
const mostStepsMarked = 8;

/**
 * The line to put at the top: the reader's place, unless the first change lies outside the view. Steps add helpers
 * above the kernel, so `scrolled` counts from its start.
 */
function topLineOf(text: Text, start: number, scrolled: number, rows: number, fresh: number[]): number {
  const kept = start + scrolled + rows / 2 < text.lines ? start + scrolled : start;
  const change = fresh.map((position) => text.lineAt(position).number).find((line) => line >= start);
  const isInView = change === undefined || (change >= kept && change < kept + rows - linesOfContext);
  return Math.min(isInView ? kept : Math.max(start, change - linesOfContext), text.lines);
}

/** The loop tree or the generated source. Its language must not change. */
export function ListingView({ variant, listing }: { variant: Id; listing: Listing }) {
  const isSource = listing.language !== "tree";
  const { ref, editor } = useEditor("", () => [
    reading(listing.language, isSource ? "Generated source" : "Loop tree"),
    clickablePlaces,
    freshLines,
    search({ top: true }),
    keymap.of(searchKeymap),
    isSource ? [lineNumbers(), scrollPastEnd()] : [],
  ]);
  const last = useRef({ variant, firstLine: 1 });

  useLayoutEffect(() => {
    const { doc } = editor.state;
    const { scrollTop, clientHeight } = editor.scrollDOM;
    const lineAt = (height: number) => doc.lineAt(editor.lineBlockAtHeight(height).from).number;
    const scrolled = Math.max(0, lineAt(scrollTop) - last.current.firstLine);
    const rows = clientHeight / editor.defaultLineHeight;

    const insert = editor.state.toText(listing.text);
    const isFurtherOn = pathTo(variant)
      .slice(-mostStepsMarked)
      .some(({ parent }) => parent === last.current.variant);
    const fresh = isFurtherOn ? startsOfNewLines(doc, insert) : [];
    const top = insert.line(topLineOf(insert, listing.first_line, scrolled, rows, fresh));
    last.current = { variant, firstLine: listing.first_line };

    editor.dispatch({
      changes: { from: 0, to: doc.length, insert },
      selection: { anchor: top.from },
      scrollIntoView: true, // so that only the lines there are drawn
      effects: [setPlaces(variant, listing.spans, isSource), markFresh.of(fresh)],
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
