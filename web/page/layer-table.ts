import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import type { Comparison, LayerError } from "../../wasm/index.ts";
import { count, decibels } from "../components/figures.ts";
import { swatch } from "../components/legend.ts";
import { sqnrOf, toneOfError } from "../drawing/errors.ts";

import { Part } from "./part.ts";
import { raiseButton } from "./raise-button.ts";

const ROWS_AT_A_TIME = 200;

const COLUMNS = {
  "#": (_: LayerError, place: number) => place,
  Layer: (layer: LayerError) => layer.name,
  Type: (layer: LayerError) => layer.type,
  "Own SQNR": sqnrOf,
  "So far": (layer: LayerError) => layer.accumulated.sqnr,
  Cosine: (layer: LayerError) => layer.accumulated.cosine,
};
type Column = keyof typeof COLUMNS;

/** The error of each layer, the worst first. */
@customElement("circlet-layers")
export class LayerTable extends Part {
  @property({ attribute: false }) comparison?: Comparison;
  /** The name of a layer. */
  @property({ attribute: false }) selected?: string;
  @property({ attribute: false }) ready = false;
  @state() private column: Column = "Own SQNR";
  @state() private sign = 1;
  @state() private shown = ROWS_AT_A_TIME;

  override render() {
    if (!this.comparison)
      return html`<div class="empty"><h2>No error has been measured</h2>
        <p class="muted">Quantize with data, or compare two steps and press Measure.</p></div>`;
    const rows = this.comparison.layers
      .map((layer, place) => ({ layer, place, key: COLUMNS[this.column](layer, place) }))
      .sort((a, b) => this.sign * (Number(a.key > b.key) - Number(a.key < b.key)));
    const more = () =>
      html`<button class="quiet" @click=${() => (this.shown += ROWS_AT_A_TIME)}>${count(rows.length - this.shown)} more</button>`;
    return html`
      <table>
        <thead><tr>${Object.keys(COLUMNS).map((column) => this.heading(column as Column))}<th><span class="unseen">Remedy</span></th></tr></thead>
        <tbody>${rows.slice(0, this.shown).map(({ layer, place }) => this.row(layer, place))}</tbody>
      </table>
      ${rows.length > this.shown ? more() : nothing}`;
  }

  private heading(column: Column) {
    const sort = () => {
      this.sign = column === this.column ? -this.sign : 1;
      this.column = column;
    };
    const order = this.sign > 0 ? "ascending" : "descending";
    return html`<th scope="col" aria-sort=${column === this.column ? order : nothing}><button @click=${sort}>${column}</button></th>`;
  }

  private row(layer: LayerError, place: number) {
    const { name, operator, type, accumulated } = layer;
    return html`
      <tr class=${this.selected === name ? "selected" : ""}>
        <td class="muted">${place + 1}</td>
        <td class="name"><button title=${name} @click=${() => this.page.inspect(name)}>
          <b>${operator}</b><span class="mono muted clipped">${name}</span>
        </button></td>
        <td>${type}</td>
        <td>${decibels(sqnrOf(layer))}${swatch(toneOfError(sqnrOf(layer)))}</td>
        <td>${decibels(accumulated.sqnr)}</td>
        <td>${accumulated.cosine.toFixed(4)}</td>
        <td>${raiseButton(this.page, layer)}</td>
      </tr>`;
  }
}
