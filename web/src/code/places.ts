// Makes the loops and accesses of a listing answer to the mouse and the keyboard.
import { StateEffect, StateField, type Extension } from "@codemirror/state";
import { Decoration, EditorView, keymap, type DecorationSet } from "@codemirror/view";
import type { Id, Place, Span } from "../api";
import { isSamePlace, opened, pointed, type Spot } from "./pointing";

interface Places {
  variant: Id;
  spans: Span[];
  isSource: boolean;
  marks: DecorationSet;
  /** The span that the keyboard is on. */
  current: number;
  /** Its twins in both listings light up with it. */
  lit: Place | null;
}

const update = StateEffect.define<Partial<Places>>();

const places = StateField.define<Places>({
  create: () => ({ variant: 0, spans: [], isSource: false, marks: Decoration.none, current: -1, lit: null }),
  update: (before, { effects }) =>
    effects.reduce((all, effect) => (effect.is(update) ? { ...all, ...effect.value } : all), before),
});

export function setPlaces(variant: Id, spans: Span[], isSource: boolean): StateEffect<unknown> {
  const marks = spans.map(({ kind, name, from, to }, index) => {
    const attributes = {
      class: `place ${kind}`,
      role: "button",
      "aria-label": `${kind} ${name}`,
      "data-index": String(index),
    };
    return Decoration.mark({ attributes }).range(from, to);
  });
  return update.of({ variant, spans, isSource, marks: Decoration.set(marks), current: -1, lit: null });
}

export function light(editor: EditorView, lit: Place | null): void {
  if (editor.state.field(places).lit !== lit) editor.dispatch({ effects: update.of({ lit }) });
}

const litMark = Decoration.mark({ class: "lit" });
const currentMark = Decoration.mark({ class: "current" });

function highlights({ spans, current, lit }: Places): DecorationSet {
  return Decoration.set(
    spans.flatMap((span, index) => [
      ...(lit && isSamePlace(span, lit) ? [litMark.range(span.from, span.to)] : []),
      ...(index === current ? [currentMark.range(span.from, span.to)] : []),
    ]),
  );
}

function spotAt(editor: EditorView, index: number): Spot | null {
  const { variant, spans, isSource } = editor.state.field(places);
  const span = spans[index];
  const element = editor.contentDOM.querySelector(`[data-index="${index}"]`);
  if (!span || !element) return null;
  return {
    variant,
    place: span,
    line: isSource ? editor.state.doc.lineAt(span.from).number : undefined,
    anchor: element.getBoundingClientRect(),
  };
}

function indexUnder({ target }: Event): number {
  return Number((target instanceof Element && target.closest<HTMLElement>(".place")?.dataset.index) || -1);
}

function point(editor: EditorView, index: number): void {
  const spot = spotAt(editor, index);
  if (spot?.place !== pointed.value?.place) pointed.value = spot;
}

function open(editor: EditorView, index: number): boolean {
  editor.dispatch({ effects: update.of({ current: index }) });
  opened.value = spotAt(editor, index);
  pointed.value = null;
  return true;
}

/** To the next span or the one before; with `byLine`, to the first of another line. */
function step(editor: EditorView, by: 1 | -1, byLine: boolean): boolean {
  const { spans, current } = editor.state.field(places);
  const lineOf = (index: number) => spans[index] && editor.state.doc.lineAt(spans[index].from).number;
  const top = editor.lineBlockAtHeight(editor.scrollDOM.scrollTop).from;
  let next = current < 0 ? spans.findIndex(({ from }) => from >= top) : current + by;
  while (byLine && spans[next] && lineOf(next) === lineOf(current)) next += by;
  while (byLine && spans[next] && lineOf(next - 1) === lineOf(next)) next--;
  const span = spans[next];
  if (!span) return false;
  editor.dispatch({ effects: [update.of({ current: next }), EditorView.scrollIntoView(span.from)] });
  requestAnimationFrame(() => point(editor, next));
  return true;
}

function openCurrent(editor: EditorView): boolean {
  const { spans, current } = editor.state.field(places);
  const span = spans[current];
  if (!span) return step(editor, 1, false);
  editor.dispatch({ effects: EditorView.scrollIntoView(span.from) }); // it may have been scrolled away
  requestAnimationFrame(() => open(editor, current));
  return true;
}

/** In pixels. A longer way between press and release selects text. */
const mostSlip = 4;
let press: { index: number; x: number; y: number } | null = null;

/** Stands in for `click`, which a browser drops if the text under the mouse is drawn anew in its midst. */
function release(editor: EditorView, { clientX, clientY }: MouseEvent): void {
  const { index = -1, x = 0, y = 0 } = press ?? {};
  press = null;
  if (index >= 0 && Math.hypot(clientX - x, clientY - y) <= mostSlip) open(editor, index);
}

const stopPointing = () => {
  pointed.value = null;
  return false;
};

export const clickablePlaces: Extension = [
  places,
  EditorView.outerDecorations.from(places, ({ marks }) => marks),
  EditorView.decorations.from(places, highlights),
  EditorView.domEventHandlers({
    mousemove: (event, editor) => point(editor, indexUnder(event)),
    mouseleave: stopPointing,
    blur: stopPointing,
    wheel: stopPointing,
    mousedown: (event) => {
      press = event.button === 0 ? { index: indexUnder(event), x: event.clientX, y: event.clientY } : null;
    },
    mouseup: (event, editor) => release(editor, event),
    // A screen reader clicks with no mouse.
    click: (event, editor) => event.detail === 0 && indexUnder(event) >= 0 && open(editor, indexUnder(event)),
  }),
  keymap.of([
    { key: "ArrowRight", run: (editor) => step(editor, 1, false) },
    { key: "ArrowLeft", run: (editor) => step(editor, -1, false) },
    { key: "ArrowDown", run: (editor) => step(editor, 1, true) },
    { key: "ArrowUp", run: (editor) => step(editor, -1, true) },
    { key: "Enter", run: openCurrent },
    { key: "Escape", run: stopPointing },
  ]),
];
