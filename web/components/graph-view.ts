import { html, LitElement, nothing, type PropertyValues, svg, unsafeCSS } from "lit";
import { customElement, property, query } from "lit/decorators.js";
import { unsafeSVG } from "lit/directives/unsafe-svg.js";
import { BOX_HEIGHT, type Box } from "../drawing/boxes.ts";
import type { Layout, Rectangle } from "../drawing/layout.ts";
import { sceneStyle } from "../drawing/palette.ts";
import type { Panel } from "../drawing/picture.ts";
import { drawScene } from "../drawing/scene.ts";
import controls from "../styles/controls.css";
import { Camera, contains } from "./camera.ts";
import { listenForGestures } from "./gestures.ts";
import style from "./graph-view.css";
import { minimap } from "./minimap.ts";

const OUTLINE_BELOW_SCALE = 0.3;
const NARROWEST_WITH_MINIMAP = 280;
const ZOOM_STEP = 1.3;

/** One graph to pan, zoom and walk through. Draws only what is near the view. Fires `pick` with a Box, or null. */
@customElement("circlet-graph")
export class GraphView extends LitElement {
  static override styles = [controls, sceneStyle("page"), style].map(unsafeCSS);

  @property({ attribute: false }) panel!: Panel;
  @property({ attribute: false }) selected?: Box;
  /** In a page that scrolls: the wheel and vertical swipes move the graph only once it has the focus. */
  @property({ type: Boolean, reflect: true }) embedded = false;
  @query(".surface") private surface!: HTMLElement;

  private camera!: Camera;
  private drawn?: { window: Rectangle; scale: number; source: string };
  private readonly resizing = new ResizeObserver(() => this.requestUpdate());

  override connectedCallback() {
    super.connectedCallback();
    this.resizing.observe(this);
  }

  override disconnectedCallback() {
    super.disconnectedCallback();
    this.resizing.disconnect();
  }

  override firstUpdated() {
    listenForGestures(this.surface, {
      pan: (x, y) => this.move((camera) => camera.pan(x, y)),
      zoom: (factor, x, y) => this.move((camera) => camera.zoom(factor, x, y)),
      tap: (x, y) => this.pick(boxAt(this.panel.layout, ...this.camera.locate(x, y))),
      takesWheel: () => !this.embedded || this.matches(":focus-within"),
    });
  }

  override willUpdate(changed: PropertyValues<this>) {
    const { layout, marks } = this.panel;
    if (changed.has("panel")) this.drawn = undefined;
    if (changed.has("panel") && changed.get("panel")?.layout !== layout) this.camera = new Camera(layout);
    const { camera } = this;
    const unopened = camera.width === 0;
    camera.width = this.clientWidth;
    camera.height = this.clientHeight;
    if (unopened) {
      const first = layout.boxes.find(({ node }) => node && marks?.has(node)) ?? layout.boxes[0];
      camera.open(first?.x ?? 0, first?.y ?? 0, this.panel.neighbour);
    }
    const box = this.selected;
    if (box && (unopened || changed.has("selected")) && !contains(camera.window(), boundsOf(box)))
      camera.centreOn(box.x, box.y);
  }

  override render() {
    const { camera, panel, selected } = this;
    const whole = contains(camera.window(0.01), {
      left: 0,
      top: 0,
      right: panel.layout.width,
      bottom: panel.layout.height,
    });
    return html`
      <div class="surface" role="application" tabindex="0" @keydown=${this.onKey}
        aria-label="${panel.heading ?? "Operators"}. The arrow keys move from one operator to the next.">
        <svg aria-hidden="true">
          <g transform=${camera.transform}>${selected && selectionRing(selected)}${unsafeSVG(this.scene())}</g>
        </svg>
      </div>
      <span class="unseen" aria-live="polite">${selected && `${selected.title} ${selected.tensor?.name ?? ""}`}</span>
      ${panel.heading && html`<span class="heading">${panel.heading}</span>`}
      ${whole || camera.width < NARROWEST_WITH_MINIMAP ? nothing : minimap(panel, camera, (x, y) => this.move(() => camera.centreOn(x, y)))}
      <div class="zoom">
        <button aria-label="Zoom in" @click=${() => this.move(() => camera.zoom(ZOOM_STEP))}>+</button>
        <button aria-label="Zoom out" @click=${() => this.move(() => camera.zoom(1 / ZOOM_STEP))}>−</button>
        <button @click=${() => this.move(() => camera.fit())}>Fit</button>
      </div>`;
  }

  /** Drawn with a margin, so that most moves only change the transform. */
  private scene(): string {
    const { camera, panel, drawn } = this;
    if (drawn && contains(drawn.window, camera.window()) && camera.scale < 1.25 * drawn.scale)
      return drawn.source;
    const window = camera.window(0.4);
    const { source } = drawScene(panel.layout, {
      marks: panel.marks,
      window,
      outline: camera.scale < OUTLINE_BELOW_SCALE,
    });
    this.drawn = { window, scale: camera.scale, source };
    return source;
  }

  private move(change: (camera: Camera) => void) {
    change(this.camera);
    this.requestUpdate();
  }

  private pick(box?: Box) {
    this.dispatchEvent(new CustomEvent("pick", { detail: box }));
  }

  private onKey(event: KeyboardEvent) {
    const { boxes } = this.panel.layout;
    const from = this.selected;
    const walk = (next: (from: Box) => Box[]) => () => this.pick(from ? nearest(from, next(from)) : boxes[0]);
    const actions: Record<string, () => void> = {
      ArrowDown: walk((box) => box.targets),
      ArrowUp: walk((box) => box.sources),
      ArrowLeft: walk(({ x, y }) => boxes.filter((box) => box.y === y && box.x < x)),
      ArrowRight: walk(({ x, y }) => boxes.filter((box) => box.y === y && box.x > x)),
      Home: () => this.pick(boxes[0]),
      End: () => this.pick(boxes.at(-1)),
      Escape: () => this.pick(),
      "+": () => this.camera.zoom(ZOOM_STEP),
      "-": () => this.camera.zoom(1 / ZOOM_STEP),
      "0": () => this.camera.fit(),
    };
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.move(actions[event.key]);
  }
}

function boundsOf({ x, y, width }: Box): Rectangle {
  return { left: x - width / 2, top: y, right: x + width / 2, bottom: y + BOX_HEIGHT };
}

function boxAt(layout: Layout, x: number, y: number): Box | undefined {
  return layout.boxes.find((box) => contains(boundsOf(box), { left: x, top: y, right: x, bottom: y }));
}

/** `from` itself if there is no other. */
function nearest(from: Box, boxes: Box[]): Box {
  const distance = (box: Box) => Math.hypot(box.x - from.x, 4 * (box.y - from.y));
  return boxes.toSorted((a, b) => distance(a) - distance(b))[0] ?? from;
}

function selectionRing({ x, y, width, node }: Box) {
  return svg`<rect class="selection" x=${x - width / 2 - 2} y=${y - 2} width=${width + 4} height=${BOX_HEIGHT + 4}
    rx=${node ? 9 : BOX_HEIGHT / 2 + 2} />`;
}
