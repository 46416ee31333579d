import { html, nothing } from "lit";
import { sameItems } from "../components/awaited.ts";
import "../components/graph-view.ts";
import { legend } from "../components/legend.ts";
import { segments } from "../components/segments.ts";
import type { Box } from "../drawing/boxes.ts";
import { counterpart } from "../drawing/changes.ts";
import { markErrors } from "../drawing/errors.ts";
import { changePanels, type Panel } from "../drawing/picture.ts";
import type { Snapshot } from "../state/snapshot.ts";
import { dropDown, type Options } from "./fields.ts";
import type { Look, Page } from "./page.ts";
import "./search.ts";

export interface Pane {
  snapshot: Snapshot;
  panel: Panel;
}

/** The last panes, and what they were made from. A graph is drawn afresh whenever its panel is another object. */
let remembered: { sources: unknown[]; panes: Pane[] } | undefined;

/** One graph, or before and after. */
export function panesOf(page: Page): Pane[] {
  const { current, reference, comparison, subgraph } = page.session.history;
  const colouring = colouringOf(page);
  const sources = [current, reference, comparison, subgraph, colouring];
  if (remembered && sameItems(remembered.sources, sources)) return remembered.panes;
  const snapshot = current as Snapshot;
  const layout = snapshot.layouts[subgraph];
  const marks = colouring === "error" && comparison ? markErrors(layout.graph, comparison) : undefined;
  const [before, after] =
    colouring === "changes" && reference ? changePanels(reference.layouts[subgraph], layout) : [];
  const panes =
    reference && before
      ? [
          { snapshot: reference, panel: before },
          { snapshot, panel: after },
        ]
      : [{ snapshot, panel: { layout, marks } }];
  remembered = { sources, panes };
  return panes;
}

function colourings({ session: { history } }: Page): Options<Look["colouring"]> {
  const all: [Look["colouring"], string, unknown][] = [
    ["error", "Error", history.comparison],
    ["changes", "Changes", history.reference?.layouts[history.subgraph]],
    ["plain", "Plain", true],
  ];
  return all.filter(([, , possible]) => possible).map(([value, text]) => [value, text]);
}

/** The chosen one, if it is possible. */
function colouringOf(page: Page): Look["colouring"] {
  const possible = colourings(page).map(([value]) => value);
  const { colouring } = page.look;
  if (possible.includes(colouring)) return colouring;
  // Quantization changes every operator, so marking that says little.
  return page.session.history.current?.model.quantization ? "plain" : possible[0];
}

export function diagram(page: Page) {
  const { history } = page.session;
  const { selection, subgraph } = history;
  const colouring = colouringOf(page);
  const pane = ({ snapshot, panel }: Pane) => {
    const pick = ({ detail: box }: CustomEvent<Box | null>) => {
      history.select(box ? { snapshot, subgraph, box } : undefined);
      page.show({ tab: box ? "node" : page.look.tab === "node" ? "summary" : page.look.tab });
    };
    const selected =
      selection?.snapshot === snapshot
        ? selection.box
        : selection && counterpart(selection.box, panel.layout);
    return html`<circlet-graph .panel=${panel} .selected=${selected} @pick=${pick}></circlet-graph>`;
  };
  return html`<div class="panes">${panesOf(page).map(pane)}</div>${colouring === "plain" ? nothing : legend(colouring)}`;
}

export function diagramTools(page: Page) {
  const { history } = page.session;
  const current = history.current as Snapshot;
  const subgraphs = current.layouts.map(({ graph }, index): [number, string] => [
    index,
    `${index}: ${graph.name || "unnamed"}`,
  ]);
  const enter = (subgraph: number) => page.act(() => Object.assign(history, { subgraph }).select());
  const possible = colourings(page);
  return html`
    ${subgraphs.length > 1 ? dropDown("Part", subgraphs, history.subgraph, enter) : nothing}
    ${possible.length > 1 ? segments("Colours", possible, colouringOf(page), (colouring) => page.show({ colouring })) : nothing}
    <circlet-search .page=${page} .snapshot=${current}></circlet-search>`;
}
