import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import { colouring, type Language } from "./languages";
import { hangingWrap } from "./wrapping";
import "./editor.css";

/** Text to read, which can take the focus for scrolling, selecting and searching. */
export function reading(language: Language, label: string): Extension {
  return [
    colouring(language),
    hangingWrap,
    EditorState.readOnly.of(true),
    EditorView.editable.of(false),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
  ];
}

/** A field of a form. */
export function writing(
  language: Language,
  label: string,
  example: string,
  onChange: (text: string) => void,
) {
  return [
    colouring(language),
    history(),
    keymap.of([...defaultKeymap, ...historyKeymap]),
    placeholder(example),
    EditorView.lineWrapping,
    EditorView.contentAttributes.of({ "aria-label": label }),
    EditorView.updateListener.of(({ docChanged, state }) => {
      if (docChanged) onChange(state.doc.toString());
    }),
  ];
}

/** A CodeMirror view that shows `text`, and the ref for the element to hold it. `extensions` is called once. */
export function useEditor(text: string, extensions: () => Extension) {
  const [editor] = useState(() => new EditorView({ doc: text, extensions: extensions() }));

  const ref = useCallback((holder: HTMLElement | null) => holder?.append(editor.dom), []);
  useLayoutEffect(() => () => editor.destroy(), []);

  useLayoutEffect(() => {
    const { doc } = editor.state;
    if (doc.toString() === text) return;
    const insert = editor.state.toText(text);
    editor.dispatch({ changes: { from: 0, to: doc.length, insert }, selection: { anchor: insert.length } });
  }, [text]);

  return { ref, editor };
}
