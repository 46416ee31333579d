// The selected operator, input or output.

import { html, nothing } from "lit";

import type { GraphNode, GraphTensor } from "../../wasm/index.ts";
import { awaited } from "../components/awaited.ts";
import { decibels } from "../components/figures.ts";
import { layersOf } from "../drawing/errors.ts";
import type { Selection } from "../state/history.ts";
import { heatMap, histogram } from "./charts.ts";
import type { Page } from "./page.ts";
import { raiseButton } from "./raise-button.ts";
import { tensorCard } from "./tensor-card.ts";

const HEAT_MAP_SIZE = 144;
const SHOWN_ITEMS = 64;

const CODES: Record<string, [number, number]> = {
  uint8: [0, 255],
  int8: [-128, 127],
  int16: [-32767, 32767],
};

export function inspector(page: Page) {
  const { selection } = page.session.history;
  if (!selection)
    return html`<p class="note">Choose an operator in the diagram, by pointer or with the arrow keys.</p>`;
  const { node, tensor, kind } = selection.box;
  const { tensors } = selection.snapshot.layouts[selection.subgraph].graph;
  const operands = node?.operands.filter((operand) => operand.tensor !== null).slice(0, SHOWN_ITEMS) ?? [];
  const results = node?.results.slice(0, SHOWN_ITEMS) ?? [tensors.indexOf(tensor as GraphTensor)];
  return html`
    <div><h2 class="mono">${node?.operator ?? kind}</h2><p class="note mono">${tensor?.name}</p></div>
    ${error(page, selection)}
    ${activations(page, selection)}
    ${node && options(page, node)}
    <h3>Tensors</h3>
    ${operands.map((operand) => tensorCard(page, selection, operand.name, operand.tensor as number))}
    ${results.map((index) => tensorCard(page, selection, node ? "result" : kind, index))}
    ${selection.box.weighted ? hessian(page, selection) : nothing}
    ${node && origin(selection, node)}
    ${node && tensor && selection.subgraph === 0 ? cutting(page, selection, tensor.name) : nothing}`;
}

function layerOf({ session }: Page, { snapshot, subgraph, box: { node } }: Selection) {
  const { comparison, current } = session.history;
  if (snapshot !== current || !comparison || !node) return undefined;
  return layersOf(snapshot.layouts[subgraph].graph, comparison).get(node);
}

/** The name that its result had before quantization, which statistics go by. */
export function floatName(page: Page, selection: Selection): string {
  return layerOf(page, selection)?.name ?? selection.box.tensor?.name ?? "";
}

function error(page: Page, selection: Selection) {
  const layer = layerOf(page, selection);
  if (!layer) return nothing;
  const gain = selection.snapshot.model.quantization?.gains.find(({ tensor }) => tensor === layer.name);
  return html`
    <div class="row">
      <span class="grow">
        ${layer.own && html`<b>${decibels(layer.own.sqnr)}</b> <span class="muted">own,</span>`}
        <b>${decibels(layer.accumulated.sqnr)}</b> <span class="muted">so far</span>
      </span>
      ${raiseButton(page, layer)}
    </div>
    ${gain && html`<p class="note">GPTQ gained ${decibels(gain.decibels)} over plain rounding.</p>`}`;
}

function options(page: Page, node: GraphNode) {
  const { history } = page.session;
  const enter = (subgraph: number) => {
    Object.assign(history, { subgraph }).select();
    page.show({ view: "diagram" });
  };
  const entries = Object.entries(node.options);
  return html`
    ${entries.length > 0 ? html`<h3>Options</h3><dl class="mono">${entries.map(([name, value]) => html`<div class="row line"><dt class="muted grow">${name}</dt><dd>${value}</dd></div>`)}</dl>` : nothing}
    ${node.subgraphs.map((subgraph) => html`<button @click=${() => enter(subgraph)}>Enter subgraph ${subgraph}</button>`)}`;
}

/** What calibration saw, under the range that quantization chose. */
function activations(page: Page, selection: Selection) {
  const {
    snapshot,
    box: { tensor },
  } = selection;
  const statistics = snapshot.calibration?.statistics ?? snapshot.hessians;
  if (!statistics || !tensor) return nothing;
  const { quantization, type } = tensor;
  const name = floatName(page, selection);
  const range =
    quantization && CODES[type]?.map((code) => quantization.scale * (code - quantization.zeroPoint));
  const chart = async () => {
    const seen = await statistics.histogram(name).catch(() => undefined);
    return (
      seen && html`<h3>Activations</h3>${histogram("Values in calibration", seen, range as [number, number])}`
    );
  };
  return awaited([statistics, tensor], chart);
}

function hessian(page: Page, selection: Selection) {
  const { session } = page;
  const { snapshot } = selection;
  const float = snapshot.unquantized;
  const name = floatName(page, selection);
  const statistics = [snapshot.calibration?.statistics, float.hessians].find((recorded) =>
    recorded?.hessians.includes(name),
  );
  if (statistics) {
    const map = async () => heatMap("Hessian", await statistics.hessian(name, HEAT_MAP_SIZE));
    return html`<h3>Hessian</h3>${awaited([statistics, name], map)}`;
  }
  if (float.hessians || !session.samples?.summary) return nothing;
  return html`<h3>Hessian</h3><button ?disabled=${!session.ready} @click=${() => session.recordHessians(float)}>Record Hessians</button>`;
}

function origin({ snapshot, subgraph }: Selection, { origins, rule }: GraphNode) {
  const graph = snapshot.original.layouts[subgraph]?.graph;
  const ids = new Set(origins);
  const sources = graph?.nodes.filter(({ id }) => ids.has(id)).slice(0, SHOWN_ITEMS) ?? [];
  return html`
    <h3>Origin</h3>
    <p class="note">${rule ? html`Made by <span class="mono">${rule}</span>${sources.length > 0 ? " from:" : ""}` : sources.length > 0 ? "In the opened file:" : "Added by a step."}</p>
    <div>${sources.map(
      ({ operator, results }) => html`
        <div class="row line mono"><span>${operator}</span><span class="muted clipped">${graph.tensors[results[0]]?.name}</span></div>`,
    )}</div>`;
}

function cutting({ session }: Page, { snapshot }: Selection, name: string) {
  return html`
    <h3>Cut at its result</h3>
    <div class="row">
      <button class="grow" ?disabled=${!session.ready} @click=${() => session.cut(snapshot, { outputs: [name] })}>Keep what is above</button>
      <button class="grow" ?disabled=${!session.ready} @click=${() => session.cut(snapshot, { inputs: [name] })}>Keep what is below</button>
    </div>`;
}
