// Differences between two listings. Lines are matched whatever their indentation: by characters alone, a body that
// moved into one more loop would count as all new.
import { Change, diff } from "@codemirror/merge";

const mostMilliseconds = 100;

const linesOf = (text: string) => text.split(/(?<=\n)/);

/** The positions of these changes count lines, from 0. */
export function changedLines(a: string, b: string): readonly Change[] {
  const letters = new Map<string, string>();
  const letterOf = (line: string) => {
    const letter = letters.get(line) ?? String.fromCharCode(letters.size);
    letters.set(line, letter);
    return letter;
  };
  const spell = (text: string) =>
    linesOf(text)
      .map((line) => letterOf(line.trim()))
      .join("");
  return diff(spell(a), spell(b), { timeout: mostMilliseconds });
}

function lineStarts(text: string): (line: number) => number {
  let end = 0;
  const starts = [0, ...linesOf(text).map(({ length }) => (end += length))];
  return (line) => starts[line] ?? text.length;
}

/** Whole lines, except where as many lines take the place of others. */
export function changedCharacters(a: string, b: string): Change[] {
  const [startInA, startInB] = [lineStarts(a), lineStarts(b)];
  return changedLines(a, b).flatMap((lines) => {
    const [fromA, toA] = [startInA(lines.fromA), startInA(lines.toA)];
    const [fromB, toB] = [startInB(lines.fromB), startInB(lines.toB)];
    if (lines.toA - lines.fromA !== lines.toB - lines.fromB) return new Change(fromA, toA, fromB, toB);
    return diff(a.slice(fromA, toA), b.slice(fromB, toB), { scanLimit: 200 }).map(
      (part) => new Change(fromA + part.fromA, fromA + part.toA, fromB + part.fromB, fromB + part.toB),
    );
  });
}
