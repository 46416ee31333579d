import type { Box } from "../drawing/boxes.ts";
import { layersOf } from "../drawing/errors.ts";
import type { Snapshot } from "./snapshot.ts";

export interface Selection {
  snapshot: Snapshot;
  subgraph: number;
  box: Box;
}

/** Every step that was taken, and what is looked at. A step may start from any earlier one. */
export class History {
  /** Oldest first. */
  snapshots: Snapshot[] = [];
  current?: Snapshot;
  /** What the current one is compared with. */
  reference?: Snapshot;
  subgraph = 0;
  selection?: Selection;

  get newest(): Snapshot | undefined {
    return this.snapshots.at(-1);
  }

  get comparison() {
    return this.reference && this.current?.comparisons.get(this.reference);
  }

  restart(first: Snapshot): void {
    for (const snapshot of this.snapshots.splice(0)) snapshot.close();
    this.subgraph = 0;
    this.add(first);
  }

  add(snapshot: Snapshot): void {
    this.snapshots.push(snapshot);
    this.show(snapshot);
  }

  /** Forgets the newest step. */
  undo(): void {
    const undone = this.snapshots.pop() as Snapshot;
    for (const { comparisons } of this.snapshots) comparisons.delete(undone);
    undone.close();
    this.show(this.newest as Snapshot);
  }

  show(snapshot: Snapshot): void {
    this.current = snapshot;
    this.reference = snapshot.parent;
    this.selection = undefined;
    if (this.subgraph >= snapshot.layouts.length) this.subgraph = 0;
  }

  select(selection?: Selection): void {
    this.selection = selection;
    this.subgraph = selection?.subgraph ?? this.subgraph;
  }

  /** The operator or input that makes a tensor, in the current snapshot or else its reference. */
  find(tensor: string): Selection | undefined {
    const { current, reference, comparison } = this;
    for (const snapshot of [current, reference].filter((shown) => shown !== undefined)) {
      for (const [subgraph, { boxes, graph }] of snapshot.layouts.entries()) {
        const layers = comparison && layersOf(graph, comparison);
        const box = boxes.find((box) => ((box.node && layers?.get(box.node)) ?? box.tensor)?.name === tensor);
        if (box) return { snapshot, subgraph, box };
      }
    }
  }

  /** Its label, numbered if others have the same. */
  nameOf(snapshot: Snapshot): string {
    const place = this.snapshots.filter(({ label }) => label === snapshot.label).indexOf(snapshot);
    return place > 0 ? `${snapshot.label} (${place + 1})` : snapshot.label;
  }
}
