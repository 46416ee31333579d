// What the current step is, and what it cost.

import { html, nothing } from "lit";
import type { Comparison, Diagnosis, Summary, TensorInfo } from "../../wasm/index.ts";
import { bytes, count, counted, decibels, percent } from "../components/figures.ts";
import { shapeText } from "../drawing/boxes.ts";
import { sqnrOf, toneOfError } from "../drawing/errors.ts";
import type { Snapshot } from "../state/snapshot.ts";
import type { Page } from "./page.ts";
import { raiseButton } from "./raise-button.ts";

const COSTS: [string, (summary: Summary, size?: number) => string][] = [
  ["File", (_, size) => bytes(size)],
  ["Weights", (summary) => bytes(summary.weightBytes)],
  ["Operators", (summary) => count(summary.operatorCount)],
  ["Multiply-adds", (summary) => count(summary.multiplyAdds)],
  ["Peak memory", (summary) => bytes(summary.peakActivationBytes)],
];

const SHOWN_NOTES = 20;

export function summary(page: Page, current: Snapshot) {
  const { reference, comparison } = page.session.history;
  const { quantization } = current.model;
  const diagnoses = new Map(
    [...(quantization?.diagnoses ?? []), ...(comparison?.diagnoses ?? [])].map((one) => [one.problem, one]),
  );
  const notes = [...current.summary.warnings, ...(quantization?.notes ?? [])].slice(0, SHOWN_NOTES);
  return html`
    ${reference && headline(page, reference, current)}
    ${costs(page, current)}
    ${comparison && weakestLayers(page, comparison)}
    ${diagnoses.size > 0 ? html`<h3>Diagnoses</h3>${[...diagnoses.values()].slice(0, SHOWN_NOTES).map((one) => diagnosis(page, one))}` : nothing}
    ${notes.length > 0 ? html`<h3>Notes</h3>${notes.map((note) => html`<p class="note">${note}</p>`)}` : nothing}
    <h3>Inputs</h3>${ports(current.summary.inputs)}
    <h3>Outputs</h3>${ports(current.summary.outputs, comparison)}
    <h3>Operators</h3>${operatorCounts(current.summary, reference?.summary)}`;
}

function figure(name: string, value: string, context: string, isPoor = false) {
  return html`<div class="figure"><dt>${name}</dt><dd><b class=${isPoor ? "bad" : ""}>${value}</b> <span class="note">${context}</span></dd></div>`;
}

function headline({ session }: Page, reference: Snapshot, current: Snapshot) {
  const error =
    session.history.comparison ??
    (reference === current.parent ? current.model.quantization?.error : undefined);
  // Optimising may unpack weights, so a step's own parent would flatter the saving.
  const start = reference === current.parent && current.model.quantization ? current.original : reference;
  const [before, after] = [start.summary, current.summary];
  const measure = html`<button @click=${() => session.measure()}>Measure the error</button>`;
  const samples =
    error && ("on" in error && error.on === "noise" ? "noise" : counted(error.samples, "sample"));
  return html`
    <dl class="figures">
      ${current.size && start.size ? figure("Size", bytes(current.size), `from ${bytes(start.size)}`) : nothing}
      ${error?.accuracy ? figure("Accuracy", percent(error.accuracy.second), `from ${percent(error.accuracy.first)}`) : figure("Operators", count(after.operatorCount), `from ${count(before.operatorCount)}`)}
      ${error && figure("Output SQNR", decibels(error.sqnr), `on ${samples}`, toneOfError(error.sqnr) === "severe")}
    </dl>
    ${session.measured && !session.history.comparison && !session.jobs.foremost ? measure : nothing}`;
}

function costs({ session: { history } }: Page, current: Snapshot) {
  const { reference } = history;
  const columns = [...new Set([reference?.original ?? current, reference ?? current, current])];
  return html`
    <table class="costs">
      <thead><tr><th><span class="unseen">Cost</span></th>${columns.map((column) => html`<th class="clipped">${history.nameOf(column)}</th>`)}</tr></thead>
      <tbody>${COSTS.map(([name, read]) => html`<tr><th>${name}</th>${columns.map((column) => html`<td>${read(column.summary, column.size)}</td>`)}</tr>`)}</tbody>
    </table>`;
}

function weakestLayers(page: Page, { layers }: Comparison) {
  const weakest = layers
    .filter((layer) => sqnrOf(layer) < 60)
    .sort((a, b) => sqnrOf(a) - sqnrOf(b))
    .slice(0, 3);
  if (weakest.length === 0) return nothing;
  return html`
    <h3>Weakest layers</h3>
    <div>
      ${weakest.map(
        (layer) => html`
          <div class="row line">
            ${tensorLink(page, layer.name)}<span>${decibels(sqnrOf(layer))}</span>${raiseButton(page, layer)}
          </div>`,
      )}
    </div>`;
}

export function tensorLink(page: Page, name: string) {
  return html`<button role="link" class="link mono clipped grow" title=${name} @click=${() => page.inspect(name)}>${name}</button>`;
}

function diagnosis(page: Page, { tensor, problem, remedy }: Diagnosis) {
  const words = remedy
    .split(/(--[\w-]+)/)
    .map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
  return html`<div class="diagnosis">${tensor && tensorLink(page, tensor)}<p>${problem}</p><p class="note">${words}</p></div>`;
}

function ports(tensors: TensorInfo[], comparison?: Comparison) {
  return html`<div>${tensors.slice(0, 100).map(({ name, type, shape }, index) => {
    const error = tensors.length > 1 ? comparison?.outputs[index] : undefined;
    return html`
      <div class="row line mono">
        <span class="grow clipped" title=${name}>${name}</span>
        <span class="muted">${type} ${shapeText(shape)}</span>${error && html`<span>${decibels(error.sqnr)}</span>`}
      </div>`;
  })}</div>`;
}

function operatorCounts({ operators }: Summary, before?: Summary) {
  const [now, earlier] = [operators, before?.operators ?? operators].map(
    (counts) => new Map(Object.entries(counts)),
  );
  const names = [...new Set([...now.keys(), ...earlier.keys()])].sort(
    (a, b) => (now.get(b) ?? 0) - (now.get(a) ?? 0),
  );
  return html`<div>${names.map((name) => {
    const [from = 0, to = 0] = [earlier.get(name), now.get(name)];
    return html`
      <div class="row line mono">
        <span class="grow clipped">${name}</span>${from === to ? nothing : html`<span class="muted">${count(from)} →</span>`}<span>${count(to)}</span>
      </div>`;
  })}</div>`;
}
