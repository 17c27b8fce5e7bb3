// The text field: CodeMirror for YAML. Its colours are in code-field.css, so they follow the theme.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { indentService, syntaxHighlighting } from "@codemirror/language";
import {
  type Diagnostic,
  lintGutter,
  nextDiagnostic,
  previousDiagnostic,
  setDiagnostics,
} from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, type Extension, type Line } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tagHighlighter, tags } from "@lezer/highlight";
import type { Finding, Findings } from "./api";
import "./code-field.css";

const highlighter = tagHighlighter([
  { tag: tags.comment, class: "hs-yaml-comment" },
  { tag: tags.propertyName, class: "hs-yaml-key" },
  { tag: [tags.content, tags.literal, tags.null], class: "hs-yaml-value" },
  { tag: [tags.labelName, tags.typeName], class: "hs-yaml-anchor" },
]);

/** A new line keeps the indentation, or goes one deeper after a key that has no value yet. */
const indentation = indentService.of((context, position) => {
  const { text } = context.lineAt(position, -1);
  return text.search(/[^ ]|$/) + (/^[^#]*:\s*$/.test(text) ? context.unit : 0);
});

const startOf = (line: Line) => line.from + line.text.search(/\S|$/);

export class CodeField {
  readonly #view: EditorView;
  readonly #extensions: Extension;
  readonly #validity = new Compartment();
  #text = "";

  /** `labels` are ARIA attributes. `onEdit` is not called for a text that is set. */
  constructor(parent: HTMLElement, labels: Record<string, string>, onEdit: () => void) {
    this.#extensions = [
      yaml(),
      syntaxHighlighting(highlighter),
      indentation,
      lintGutter(),
      lineNumbers(),
      // A non-breaking space looks like indentation, and YAML does not take it for that.
      highlightSpecialChars({ addSpecialChars: /\u00a0/ }),
      search({ top: true }),
      history(),
      this.#validity.of([]),
      // Tab stays unbound, so that it moves the focus.
      keymap.of([
        ...searchKeymap,
        ...defaultKeymap,
        ...historyKeymap,
        { key: "F8", run: nextDiagnostic, shift: previousDiagnostic },
      ]),
      EditorView.contentAttributes.of({ ...labels, tabindex: "0" }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        const text = docChanged ? state.doc.toString() : this.#text;
        if (text === this.#text) return;
        this.#text = text;
        onEdit();
      }),
    ];
    this.#view = new EditorView({ parent, extensions: this.#extensions });
  }

  get text(): string {
    return this.#text;
  }

  /** Clears the undo history: undoing a merge would silently drop the other person's change. */
  set text(text: string) {
    const view = this.#view;
    const doc = view.state.toText(text);
    const selection = { anchor: Math.min(view.state.selection.main.head, doc.length) };
    const scroll = view.scrollSnapshot();
    this.#text = doc.toString();
    view.setState(EditorState.create({ doc, selection, extensions: this.#extensions }));
    view.dispatch({ effects: scroll });
  }

  goTo(number: number): void {
    const anchor = startOf(this.#line(number));
    this.#view.focus();
    this.#view.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
    });
  }

  mark({ errors, warnings }: Findings): void {
    const diagnostics = [
      ...errors.flatMap((error) => this.#diagnostic(error, "error")),
      ...warnings.flatMap((warning) => this.#diagnostic(warning, "warning")),
    ];
    const validity = EditorView.contentAttributes.of({ "aria-invalid": `${errors.length > 0}` });
    this.#view.dispatch(setDiagnostics(this.#view.state, diagnostics), {
      effects: this.#validity.reconfigure(validity),
    });
  }

  #diagnostic({ line, path, message }: Finding, severity: Diagnostic["severity"]): Diagnostic[] {
    if (line === null) return [];
    const place = this.#line(line);
    return [{ from: startOf(place), to: place.to, severity, message, source: path }];
  }

  /** The nearest that there is, since the text may have changed after it was checked. */
  #line(number: number): Line {
    const { doc } = this.#view.state;
    return doc.line(Math.max(1, Math.min(number, doc.lines)));
  }
}
