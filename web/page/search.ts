import { html, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { count } from "../components/figures.ts";
import type { Selection } from "../state/history.ts";
import type { Snapshot } from "../state/snapshot.ts";
import { Part } from "./part.ts";

/** Finds operators by their kind or the name of a tensor, in all subgraphs. Enter goes to the next. */
@customElement("circlet-search")
export class Search extends Part {
  @property({ attribute: false }) snapshot!: Snapshot;
  @state() private query = "";
  @state() private place = 0;
  private found: Selection[] = [];

  override willUpdate(changed: PropertyValues) {
    if (changed.has("snapshot")) this.query = "";
  }

  override render() {
    const { length } = this.found;
    return html`
      <input type="search" aria-label="Find an operator or tensor" placeholder="Find  /" .value=${this.query}
        @input=${this.onInput} @keydown=${this.onKey} />
      <span class="note" aria-live="polite">${this.query ? (length ? `${count(this.place + 1)}/${count(length)}` : "none") : nothing}</span>`;
  }

  private onInput(event: Event) {
    this.query = (event.target as HTMLInputElement).value;
    this.found = this.query.trim() ? find(this.snapshot, this.query.trim().toLowerCase()) : [];
    this.go(0);
  }

  private onKey(event: KeyboardEvent) {
    if (event.key === "Enter") this.go(this.place + (event.shiftKey ? -1 : 1));
  }

  private go(place: number) {
    const { found, page } = this;
    if (found.length === 0) return;
    this.place = (place + found.length) % found.length;
    page.session.history.select(found[this.place]);
    page.show({ tab: "node" });
  }
}

function find(snapshot: Snapshot, query: string): Selection[] {
  return snapshot.layouts.flatMap(({ boxes, graph: { tensors } }, subgraph) => {
    const constants = (indices: (number | null)[]) =>
      indices.filter((index) => index !== null && tensors[index].constant);
    const matching = boxes.filter(({ node, tensor }) => {
      const own = node ? [...node.results, ...constants(node.operands.map((operand) => operand.tensor))] : [];
      const words = [node?.operator, tensor?.name, ...own.map((index) => tensors[index as number].name)];
      return words.some((word) => word?.toLowerCase().includes(query));
    });
    return matching.map((box) => ({ snapshot, subgraph, box }));
  });
}
