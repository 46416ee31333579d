import { html, noChange, nothing } from "lit";
import { AsyncDirective, directive } from "lit/async-directive.js";

export function sameItems(a: unknown[] | undefined, b: unknown[]): boolean {
  return a?.length === b.length && a.every((item, index) => item === b[index]);
}

class Awaited extends AsyncDirective {
  private sources?: unknown[];

  render(sources: unknown[], load: () => Promise<unknown>) {
    if (sameItems(this.sources, sources)) return noChange;
    this.sources = sources;
    load()
      .catch(({ message }) => html`<p class="note bad">${message}</p>`)
      .then((content) => this.isConnected && this.sources === sources && this.setValue(content));
    return nothing;
  }

  override disconnected() {
    this.sources = undefined;
  }
}

/** What `load` gives, or its error. It is loaded again only when one of the sources changes. */
export const awaited = directive(Awaited);
