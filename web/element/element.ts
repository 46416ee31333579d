import { html, LitElement, nothing, type PropertyValues, unsafeCSS } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { guard } from "lit/directives/guard.js";
import { bytes, count, decibels, percent } from "../components/figures.ts";
import "../components/graph-view.ts";
import { awaited } from "../components/awaited.ts";
import { progress } from "../components/progress.ts";
import { segments } from "../components/segments.ts";
import { textDiff } from "../components/text-view.ts";
import { verdict } from "../components/verdict.ts";
import { changePanels } from "../drawing/picture.ts";
import { Jobs } from "../state/jobs.ts";
import { writeLink } from "../state/link.ts";
import { saveModel, stemOf } from "../state/transfer.ts";
import controls from "../styles/controls.css";
import diagram from "../styles/diagram.css";
import tokens from "../styles/tokens.css";
import {
  type Demonstration,
  dedented,
  demonstrate,
  type Request,
  release,
  sourceText,
  stepsOf,
} from "./demonstration.ts";
import style from "./element.css";
import { isLight } from "./theme.ts";

const SOURCES = ["src", "passes", "data", "quantize", "weights", "pixels"] as const;

/** A live before and after, for any page. docs/embedding.md lists its attributes and events. */
@customElement("circlet-playground")
export class Playground extends LitElement {
  static override styles = [tokens, controls, diagram, style].map(unsafeCSS);

  @property() src?: string;
  @property() passes?: string;
  @property() data?: string;
  @property() quantize?: string;
  @property() weights?: string;
  @property() pixels?: string;
  @property() view: "graph" | "text" = "graph";
  @property({ type: Boolean }) editable = false;
  @property() theme?: "light" | "dark";
  @property() playground?: string;

  @state() private shown?: Demonstration;
  @state() private hostIsDark = false;
  /** What the reader typed, in place of the model. */
  private edited?: string;
  private seen = false;
  private readonly jobs = new Jobs(() => this.requestUpdate());
  private readonly content = new MutationObserver(() => this.restart());
  private readonly visibility = new IntersectionObserver((entries) => {
    if (this.seen || !entries.some((entry) => entry.isIntersecting)) return;
    this.seen = true;
    this.restart();
  });

  override connectedCallback() {
    super.connectedCallback();
    this.visibility.observe(this);
    this.content.observe(this, { childList: true, characterData: true, subtree: true });
    this.readTheme();
  }

  override disconnectedCallback() {
    super.disconnectedCallback();
    this.visibility.disconnect();
    this.content.disconnect();
    this.seen = false;
    this.restart();
  }

  override willUpdate(changed: PropertyValues<this>) {
    if (SOURCES.some((name) => changed.has(name))) this.restart();
  }

  override render() {
    const { shown, jobs } = this;
    const job = jobs.foremost;
    const views: ["graph" | "text", string][] = [
      ["graph", "Diagram"],
      ["text", "Text"],
    ];
    const theme = this.theme ?? (this.hostIsDark ? "dark" : "light");
    return html`
      <i class="probe" @transitionend=${this.readTheme}></i>
      <div class="tokens frame ${theme}">
        <div class="bar row">
          ${segments("View", views, this.view, (view) => (this.view = view))}
          <span class="grow mono clipped muted">${this.passes ?? "O1"}</span>
          <button ?disabled=${!shown || jobs.busy} @click=${this.download}>Download</button>
          <a target="_blank" rel="noopener" href=${this.link()}>Open in Circlet</a>
        </div>
        ${this.editable && this.seen ? awaited([this.src, this.textContent], () => this.editor()) : nothing}
        <section class="stage" aria-label="Graph" aria-busy=${jobs.busy || !(shown || jobs.error)}>
          ${shown && (this.view === "text" ? textDiff(shown.before, shown.after) : guard([shown], () => graphs(shown)))}
        </section>
        ${jobs.error ? html`<p class="error" role="alert">${jobs.error}</p>` : nothing}
        <div class="bar foot row">${job ? progress(job) : shown && outcome(shown)}</div>
      </div>`;
  }

  private get request(): Request {
    const absolute = (url?: string) => (url ? (URL.parse(url, document.baseURI)?.href ?? url) : undefined);
    const request = Object.fromEntries(SOURCES.map((name) => [name, this[name] ?? undefined]));
    const src = this.edited === undefined ? absolute(this.src) : undefined;
    const text = src ? undefined : (this.edited ?? dedented(this.textContent ?? ""));
    return { ...request, src, text, data: absolute(this.data) };
  }

  private restart() {
    this.jobs.cancel();
    release(this.shown?.after);
    this.shown = this.edited = undefined;
    if (this.seen) this.run().catch(() => {});
  }

  /** Rejects with what is wrong, for the editor to show in place. The last good result stays. */
  private async run(): Promise<void> {
    let failure: unknown;
    this.jobs.cancel();
    await this.jobs.run("Working", async (job) => {
      try {
        const next = await demonstrate(this.request, job);
        release(this.shown?.after);
        this.shown = next;
        const { before, after, comparison } = next;
        const optimization = after.optimization;
        this.announce("result", { before: before.summary, after: after.summary, optimization, comparison });
      } catch (error) {
        if (job.signal.aborted) return;
        failure = error;
        this.announce("error", { message: (error as Error).message });
        throw error;
      }
    });
    if (failure) throw failure;
  }

  private async editor() {
    const { src, text } = this.request;
    const original = text ?? (await sourceText(src as string));
    const check = async (typed: string) => {
      if (typed === original && this.edited === undefined && !this.jobs.error) return;
      this.edited = typed;
      await this.run();
    };
    return html`<circlet-text class="source" .text=${original} .check=${check}></circlet-text>`;
  }

  private link(): string {
    const { request } = this;
    const named = this.playground ? URL.parse(this.playground, document.baseURI) : undefined;
    const page = named?.protocol.startsWith("http") ? named : new URL(PLAYGROUND, import.meta.url);
    const recipe = { version: 1 as const, model: "model", steps: stepsOf(request), output: "result.circle" };
    return writeLink(page, { model: request.src, text: request.text, data: request.data }, recipe);
  }

  private download() {
    const { model, source } = (this.shown as Demonstration).after;
    const format = model.format === "tflite" && !model.quantization ? "tflite" : "circle";
    this.jobs.run("Saving", () => saveModel(model, `${stemOf(source.name)}.result`, format));
  }

  /** The host's text colour tells its theme, however the host switches it. The probe reports each change. */
  private readTheme() {
    this.hostIsDark = isLight(getComputedStyle(this).color);
  }

  private announce(kind: "result" | "error", detail: object) {
    this.dispatchEvent(new CustomEvent(`circlet-${kind}`, { detail, bubbles: true, composed: true }));
  }
}

function graphs({ before, after }: Demonstration) {
  const panels =
    before === after ? [{ layout: after.layouts[0] }] : changePanels(before.layouts[0], after.layouts[0]);
  return html`<div class="panes">${panels.map((panel) => html`<circlet-graph embedded .panel=${panel}></circlet-graph>`)}</div>`;
}

function outcome({ before, after, comparison }: Demonstration) {
  const change = (from: string, to: string) => (from === to ? to : `${from} → ${to}`);
  const { accuracy, sqnr } = comparison ?? {};
  const facts = [
    `Operators ${change(count(before.summary.operatorCount), count(after.summary.operatorCount))}`,
    before.size && after.size && `size ${change(bytes(before.size), bytes(after.size))}`,
    accuracy && `accuracy ${percent(accuracy.first)} → ${percent(accuracy.second)}`,
    sqnr !== undefined && `SQNR ${decibels(sqnr)}`,
  ];
  return html`<span>${facts.filter(Boolean).join(" · ")}</span><span class="grow"></span>${verdict(after)}`;
}
