import { MergeView } from "@codemirror/merge";
import { lineNumbers } from "@codemirror/view";
import { useLayoutEffect, useRef } from "preact/hooks";
import { changedCharacters } from "../editor/diff";
import type { Language } from "../editor/languages";
import { reading } from "../editor/useEditor";

export interface Excerpt {
  text: string;
  /** The lines before it, which hold headers and helpers, are left out. */
  first_line: number;
  language: Language;
}

function editorOf({ text, first_line, language }: Excerpt, label: string) {
  const lines = text.split("\n").slice(first_line - 1);
  const numbers = lineNumbers({ formatNumber: (line) => String(line + first_line - 1) });
  return { doc: lines.join("\n"), extensions: [reading(language, label), numbers] };
}

export function SourceDiff({ before, after }: { before: Excerpt; after: Excerpt }) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const view = new MergeView({
      a: editorOf(before, "Before"),
      b: editorOf(after, "After"),
      parent: ref.current ?? undefined,
      collapseUnchanged: { margin: 3, minSize: 6 },
      diffConfig: { override: changedCharacters },
      gutter: false,
    });
    return () => view.destroy();
  }, [before.text, after.text]);
  return <div ref={ref} class="source-diff" />;
}
