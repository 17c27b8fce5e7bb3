/** Saving the documents that are open in this tab. */

import type { JupyterFrontEnd } from "@jupyterlab/application";

const AREAS = ["main", "down", "left", "right"];

/** A widget that shows a document has a context. Several may share one. */
interface MaybeDocument {
  context?: { path: string; model?: { dirty: boolean }; save(): Promise<void> };
}

/** Lab's own "Save All" passes over read-only files, and does not tell what became of each. */
export async function saveDocuments(shell: JupyterFrontEnd.IShell): Promise<void> {
  const widgets = AREAS.flatMap((area) => [...shell.widgets(area)]) as MaybeDocument[];
  const unsaved: string[] = [];
  // One at a time, since each may raise a dialog.
  for (const context of new Set(widgets.map((widget) => widget.context))) {
    if (context?.model?.dirty) await context.save().catch(() => unsaved.push(context.path));
  }
  if (unsaved.length) throw new Error(`${unsaved.join(", ")} could not be saved.`);
}
