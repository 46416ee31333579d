import type { Layout, Rectangle } from "../drawing/layout.ts";

const SMALLEST_SCALE = 0.05;
const LARGEST_SCALE = 2.5;
/** A graph is first shown whole, unless that would make it smaller than this. */
const LEGIBLE_SCALE = 0.72;

/** Which part of a layout is seen. `x` and `y` are the point of the layout at the centre of the view. */
export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  width = 0;
  height = 0;

  constructor(private readonly layout: Layout) {}

  /** The view, grown on each side by `margin` times its size. */
  window(margin = 0): Rectangle {
    const across = ((0.5 + margin) * this.width) / this.scale;
    const down = ((0.5 + margin) * this.height) / this.scale;
    return { left: this.x - across, top: this.y - down, right: this.x + across, bottom: this.y + down };
  }

  get transform(): string {
    const { left, top } = this.window();
    return `scale(${this.scale}) translate(${-left} ${-top})`;
  }

  /** From pixels of the view to the layout's coordinates. */
  locate(x: number, y: number): [number, number] {
    const { left, top } = this.window();
    return [left + x / this.scale, top + y / this.scale];
  }

  /** Some of the graph always stays in view. */
  centreOn(x: number, y: number): void {
    this.x = clamp(x, 0, this.layout.width);
    this.y = clamp(y, 0, this.layout.height);
  }

  pan(x: number, y: number): void {
    this.centreOn(this.x + x / this.scale, this.y + y / this.scale);
  }

  /** What is under the given pixel stays there. */
  zoom(factor: number, x = this.width / 2, y = this.height / 2): void {
    const before = this.locate(x, y);
    this.scale = clamp(this.scale * factor, SMALLEST_SCALE, LARGEST_SCALE);
    const after = this.locate(x, y);
    this.centreOn(this.x + before[0] - after[0], this.y + before[1] - after[1]);
  }

  fit(): void {
    const { width, height } = this.layout;
    this.scale = clamp(Math.min(this.width / width, this.height / height), SMALLEST_SCALE, 1);
    this.centreOn(width / 2, height / 2);
  }

  /** The whole graph if it is legible so, and otherwise the part around a point. */
  open(x: number, y: number, neighbour = this.layout): void {
    const { width, height } = this.layout;
    const byWidth = this.width / Math.max(width, neighbour.width);
    const whole = Math.min(1, byWidth, this.height / Math.max(height, neighbour.height));
    this.scale =
      whole >= LEGIBLE_SCALE ? whole : clamp(byWidth, neighbour === this.layout ? 0.85 : LEGIBLE_SCALE, 0.9);
    const [across, down] = [this.width / 2 / this.scale, this.height / 2 / this.scale];
    this.x = 2 * across >= width ? width / 2 : clamp(x, across, width - across);
    this.y =
      2 * down >= height
        ? Math.min(down, Math.max(height, neighbour.height) / 2)
        : clamp(y, down, height - down);
  }
}

export function contains(outer: Rectangle, inner: Rectangle): boolean {
  return (
    outer.left <= inner.left &&
    outer.right >= inner.right &&
    outer.top <= inner.top &&
    outer.bottom >= inner.bottom
  );
}

function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}
