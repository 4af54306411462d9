// Colouring. Nothing here parses: the server says what is a loop, an access or a mistake.
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { c, cpp } from "@codemirror/legacy-modes/mode/clike";
import type { Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";
import type { Listing } from "../api";

/** Takes patterns, each with the name of its colour. The first that matches wins. */
function tokens(rules: [RegExp, string][], firstWord?: string): Extension {
  return StreamLanguage.define({
    token(stream) {
      const isFirst = /(^|;)\s*$/.test(stream.string.slice(0, stream.pos));
      if (firstWord && isFirst && stream.match(/^[a-z_]+/)) return firstWord;
      for (const [pattern, name] of rules) if (stream.match(pattern)) return name;
      if (!stream.match(/^\w+/)) stream.next();
      return null;
    },
  });
}

const common: [RegExp, string][] = [
  [/^#.*/, "comment"],
  [/^\d+(\.\d+)?(e[-+]?\d+)?/, "number"],
  [/^(b?f16|f32|f64|[iu](8|16|32|64)|bool)\b(?! in\b)/, "typeName"],
];
const kernel = tokens([
  ...common,
  [/^(domain|assume|arg|local|for|in|end|if|elif|else|and|or|not|mod)\b/, "keyword"],
  [/^@\w+/, "string"],
  [/^\w+(?=\()/, "typeName"],
]);
const cLike = StreamLanguage.define(c);
const cppLike = StreamLanguage.define(cpp);

export type Language = Listing["language"] | "kernel" | "schedule";

const languages: Record<Language, Extension> = {
  kernel,
  tree: kernel,
  schedule: tokens(common, "keyword"),
  c: cLike,
  opencl: cLike,
  cuda: cppLike,
  hip: cppLike,
};

export const languageNames: Record<Listing["language"], string> = {
  tree: "Loop tree",
  c: "C",
  opencl: "OpenCL",
  cuda: "CUDA",
  hip: "HIP",
};

const colours = syntaxHighlighting(
  HighlightStyle.define([
    { tag: tags.keyword, color: "var(--code-keyword)" },
    { tag: tags.number, color: "var(--code-number)" },
    { tag: tags.typeName, color: "var(--code-type)" },
    { tag: tags.string, color: "var(--code-string)" },
    { tag: [tags.comment, tags.meta], color: "var(--muted)" },
  ]),
);

export function colouring(language: Language): Extension {
  return [languages[language], colours];
}
