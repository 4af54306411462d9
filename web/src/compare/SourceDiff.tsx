import { Change, diff, MergeView } from "@codemirror/merge";
import { lineNumbers } from "@codemirror/view";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Language } from "../editor/languages";
import { reading } from "../editor/useEditor";

/**
 * Matches whole lines first, whatever their indentation, and then the characters of short changes. By characters
 * alone, a body that moved into one more loop would count as all new.
 */
function diffByLines(a: string, b: string): Change[] {
  const codes = new Map<string, string>();
  const encode = (text: string) => {
    const starts = [0];
    let letters = "";
    for (const line of text.split(/(?<=\n)/)) {
      if (!codes.has(line.trim())) codes.set(line.trim(), String.fromCharCode(codes.size));
      letters += codes.get(line.trim()) ?? "";
      starts.push((starts.at(-1) ?? 0) + line.length);
    }
    return { letters, offset: (line: number) => starts[line] ?? text.length };
  };
  const [left, right] = [encode(a), encode(b)];
  return diff(left.letters, right.letters, { timeout: 300 }).flatMap((lines) => {
    const [fromA, toA] = [left.offset(lines.fromA), left.offset(lines.toA)];
    const [fromB, toB] = [right.offset(lines.fromB), right.offset(lines.toB)];
    if (lines.toA - lines.fromA !== lines.toB - lines.fromB) return new Change(fromA, toA, fromB, toB);
    return diff(a.slice(fromA, toA), b.slice(fromB, toB), { scanLimit: 200 }).map(
      (part) => new Change(fromA + part.fromA, fromA + part.toA, fromB + part.fromB, fromB + part.toB),
    );
  });
}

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
      diffConfig: { override: diffByLines },
      gutter: false,
    });
    return () => view.destroy();
  }, [before.text, after.text]);
  return <div ref={ref} class="source-diff" />;
}
