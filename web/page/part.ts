import { LitElement } from "lit";
import { property } from "lit/decorators.js";
import type { Page } from "./page.ts";

/** A part of the page that has state of its own. It uses the page's styles. */
export class Part extends LitElement {
  @property({ attribute: false }) page!: Page;

  override createRenderRoot() {
    return this;
  }
}
