// CodeMirror, set up for .cir text. Loaded only when text is shown.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, linter } from "@codemirror/lint";
import { MergeView } from "@codemirror/merge";
import { EditorState, type Text } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { CircletError } from "../../wasm/index.ts";
import { lineDiff } from "./line-diff.ts";

/** Rejects with what is wrong with the text. */
export type Check = (text: string) => Promise<unknown>;

export interface TextWidget {
  text(): string;
  destroy(): void;
}

const TOKENS = {
  comment: /^#.*/,
  string: /^"(\\.|[^"\\])*"/,
  keyword: /^(circlet|input|output|const|variable|tensor|graph|signature|metadata|description)(?= )/,
  typeName: /^[A-Z]\w*(?=\()/,
  number: /^-?\d[\d.]*(e[-+]?\d+)?/,
  variableName: /^[\w./]+/,
};

const language = StreamLanguage.define({
  token(stream) {
    const token = Object.entries(TOKENS).find(([, pattern]) => stream.match(pattern));
    if (!token) stream.next();
    return token?.[0] ?? null;
  },
});

const highlighting = HighlightStyle.define([
  { tag: [tags.comment, tags.number], color: "var(--muted)" },
  { tag: tags.keyword, color: "var(--accent)" },
  { tag: tags.typeName, fontWeight: "600" },
]);

const theme = EditorView.theme({
  "&": { fontSize: "var(--small)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.7" },
  ".cm-content .cm-line": { paddingLeft: "calc(6px + 2ch)", textIndent: "-2ch" },
  "&.cm-editor .cm-content": { caretColor: "var(--ink)" },
  "&.cm-editor .cm-gutters": { border: "none", background: "var(--paper)", color: "var(--muted)" },
  "&.cm-editor .cm-tooltip": { border: "1px solid var(--line)", background: "var(--surface)" },
  "&.cm-editor .cm-collapsedLines": { background: "var(--sunken)", color: "var(--muted)" },
  "&.cm-editor.cm-merge-a .cm-changedLine": { background: "var(--bad-wash)" },
  "&.cm-editor.cm-merge-b .cm-changedLine": { background: "var(--good-wash)" },
});

function basics(label: string) {
  const attributes = EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" });
  return [
    language,
    syntaxHighlighting(highlighting),
    theme,
    lineNumbers(),
    EditorView.lineWrapping,
    attributes,
  ];
}

export function createEditor(parent: HTMLElement, text: string, check: Check): TextWidget {
  const diagnose = ({ state: { doc } }: EditorView) =>
    check(doc.toString()).then(
      () => [],
      (error) => [diagnosticOf(error, doc)],
    );
  const editing = [
    history(),
    keymap.of([...defaultKeymap, ...historyKeymap]),
    linter(diagnose, { delay: 300 }),
  ];
  const view = new EditorView({ parent, doc: text, extensions: [basics("Source text"), editing] });
  return { text: () => view.state.doc.toString(), destroy: () => view.destroy() };
}

function readOnly(doc: string, label: string) {
  return { doc, extensions: [basics(label), EditorState.readOnly.of(true)] };
}

export function createReader(parent: HTMLElement, text: string): TextWidget {
  const view = new EditorView({ parent, ...readOnly(text, "Text of this step") });
  return { text: () => text, destroy: () => view.destroy() };
}

export function createDiff(parent: HTMLElement, before: string, after: string): TextWidget {
  const view = new MergeView({
    parent,
    root: parent.getRootNode() as ShadowRoot,
    a: readOnly(before, "Text before"),
    b: readOnly(after, "Text after"),
    highlightChanges: false,
    collapseUnchanged: before === after ? undefined : { margin: 3, minSize: 8 },
    diffConfig: { override: lineDiff },
  });
  return { text: () => after, destroy: () => view.destroy() };
}

function diagnosticOf({ message, position = { line: 1, column: 1 } }: CircletError, doc: Text): Diagnostic {
  const line = doc.line(Math.min(position.line, doc.lines));
  return {
    from: Math.min(line.from + position.column - 1, line.to),
    to: line.to,
    severity: "error",
    message,
  };
}
