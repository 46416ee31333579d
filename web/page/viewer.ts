// The middle column: the steps, and the one in view as a diagram, as text, by layers or on samples.

import { html, nothing } from "lit";

import { segments } from "../components/segments.ts";
import { textDiff } from "../components/text-view.ts";
import type { Snapshot } from "../state/snapshot.ts";
import { diagram, diagramTools } from "./diagram.ts";
import { editing, editingTools } from "./editing.ts";
import { dropDown, type Options } from "./fields.ts";
import { floatName } from "./inspector.ts";
import "./layer-table.ts";
import type { Look, Page } from "./page.ts";
import "./sample-runner.ts";

const VIEWS: Options<Look["view"]> = [
  ["diagram", "Diagram"],
  ["text", "Text"],
  ["edit", "Edit"],
  ["layers", "Layers"],
  ["samples", "Samples"],
];

export function viewer(page: Page) {
  const { look, session } = page;
  const { current } = session.history;
  const tools = () => html`
    ${steps(page, current as Snapshot)}
    <div class="tools row">
      ${segments("View", VIEWS, look.view, (view) => page.show({ view }))}
      <span class="grow"></span>
      ${look.view === "diagram" ? diagramTools(page) : look.view === "edit" ? editingTools(page) : nothing}
    </div>`;
  return html`
    <div class="viewer">
      ${current ? tools() : nothing}
      ${session.example && look.view === "diagram" && !current?.model.quantization ? html`<p class="hint">${session.example.hint}</p>` : nothing}
      <section class="stage" aria-label="Graph" aria-busy=${session.jobs.opening}>
        ${current ? stage(page, current) : welcome(page)}
      </section>
    </div>`;
}

function stage(page: Page, current: Snapshot) {
  const { session } = page;
  const { reference, comparison, selection } = session.history;
  switch (page.look.view) {
    case "diagram":
      return diagram(page);
    case "text":
      return textDiff(reference, current);
    case "edit":
      return editing(current);
    case "layers":
      return html`<circlet-layers .page=${page} .comparison=${comparison} .selected=${selection && floatName(page, selection)} .ready=${session.ready}></circlet-layers>`;
    case "samples":
      return html`<circlet-samples .page=${page} .previews=${session.measured?.previews} .current=${current} .reference=${reference}></circlet-samples>`;
  }
}

function welcome({ session, arrivals: { recipe } }: Page) {
  if (session.jobs.opening) return nothing;
  return html`
    <div class="empty">
      <h2>${recipe ? `This recipe is for ${recipe.model}` : "Drop a model anywhere"}</h2>
      <p class="muted">
        ${recipe ? `Choose ${recipe.data ? `${recipe.data} and then ` : ""}that file, and its steps will be taken.` : "Circle, TFLite, ONNX or .cir text. Or start from one of the examples."}
      </p>
    </div>`;
}

function steps(page: Page, current: Snapshot) {
  const { session } = page;
  const { history } = session;
  const named = history.snapshots.map((snapshot): [Snapshot, string] => [snapshot, history.nameOf(snapshot)]);
  const references: Options<Snapshot | undefined> = [
    [undefined, "nothing"],
    ...named.filter(([other]) => other !== current),
  ];
  const show = (snapshot: Snapshot) => {
    history.show(snapshot);
    session.checkSamples();
  };

  const compareWith = (reference?: Snapshot) =>
    page.act(() => Object.assign(history, { reference }).select());
  return html`
    <div class="steps row">
      ${segments("Step", named, current, show)}
      <button class="quiet" ?disabled=${!session.ready || named.length === 1} @click=${() => session.undo()}>Undo</button>
      <span class="grow"></span>
      ${named.length > 1 ? html`<span class="row note against">against${dropDown("Compare with", references, history.reference, compareWith)}</span>` : nothing}
    </div>`;
}
