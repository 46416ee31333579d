import { html, render } from "lit";
import { Arrivals } from "../state/arrivals.ts";
import { Session } from "../state/session.ts";
import { details } from "./details.ts";
import { header } from "./header.ts";
import { status } from "./status.ts";
import { viewer } from "./viewer.ts";
import { workflow } from "./workflow.ts";

/** How things are shown, as against what has been done. */
export interface Look {
  view: "diagram" | "text" | "edit" | "layers" | "samples";
  tab: "summary" | "node" | "passes" | "export";
  colouring: "error" | "changes" | "plain";
  passQuery: string;
  dragging: boolean;
}

/** The playground. Each part is a function of this object, and all are drawn again when anything changes. */
export class Page {
  readonly session = new Session(() => this.update());
  readonly arrivals = new Arrivals(this.session);
  readonly look: Look = {
    view: "diagram",
    tab: "summary",
    colouring: "error",
    passQuery: "",
    dragging: false,
  };
  private scheduled = false;

  constructor(private readonly container: HTMLElement) {}

  /** Makes a change, and shows it or the error that it met. */
  async act(change: () => unknown): Promise<void> {
    this.update();
    try {
      await change();
    } catch (error) {
      this.session.jobs.error = (error as Error).message;
    }
    this.update();
  }

  show(look: Partial<Look>): void {
    Object.assign(this.look, look);
    this.update();
  }

  /** Opens the operator that makes a tensor. */
  inspect(tensor: string): void {
    const { history } = this.session;
    history.select(history.find(tensor));
    this.show({ tab: "node" });
  }

  update(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    queueMicrotask(() => {
      this.scheduled = false;
      if (this.session.jobs.opening) Object.assign(this.look, { view: "diagram", tab: "summary" });
      render(this.frame(), this.container);
    });
  }

  private frame() {
    return html`
      ${header(this)}
      <main>${workflow(this)}${viewer(this)}${details(this)}</main>
      ${status(this)}
      <div class="drop" ?hidden=${!this.look.dragging}>Drop a model, samples or a recipe</div>`;
  }
}
