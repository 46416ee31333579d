import type { Progress } from "../../wasm/index.ts";

/** What a piece of work passes on to the API's long calls. */
export interface JobControl {
  signal: AbortSignal;
  onProgress: (progress: Progress) => void;
}

/** "opening" replaces the graph. "background" runs beside the others, and holds nothing up. */
export type JobKind = "opening" | "foreground" | "background";

export class Job {
  readonly controller = new AbortController();
  progress?: Progress;
  private stageStart = { time: 0, done: 0 };

  constructor(
    readonly title: string,
    readonly kind: JobKind,
  ) {}

  advance(progress: Progress): void {
    if (progress.stage !== this.progress?.stage || progress.done < this.progress.done)
      this.stageStart = { time: performance.now(), done: progress.done };
    this.progress = progress;
  }

  /** In this stage, at its pace so far. */
  get secondsLeft(): number | undefined {
    const { progress, stageStart } = this;
    if (!progress || progress.done === stageStart.done) return undefined;
    const pace = (performance.now() - stageStart.time) / 1000 / (progress.done - stageStart.done);
    return pace * (progress.total - progress.done);
  }
}

/** Runs work in the order it was asked for, and keeps the last error. */
export class Jobs {
  pending: Job[] = [];
  error?: string;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly changed: () => void) {}

  get busy(): boolean {
    return this.pending.some((job) => job.kind !== "background");
  }

  /** The one to show. */
  get foremost(): Job | undefined {
    return this.pending.find((job) => job.kind !== "background") ?? this.pending[0];
  }

  get opening(): boolean {
    return this.pending.some((job) => job.kind === "opening");
  }

  /** Never rejects. The work should change no state once its signal is aborted. */
  run(
    title: string,
    work: (control: JobControl) => Promise<unknown>,
    kind: JobKind = "foreground",
  ): Promise<void> {
    const job = new Job(title, kind);
    this.pending.push(job);
    if (kind === "background") return this.perform(job, work);
    this.dismissError();
    const done = this.queue.then(() => this.perform(job, work));
    this.queue = done;
    return done;
  }

  cancel(kind?: JobKind): void {
    for (const job of this.pending) if (!kind || job.kind === kind) job.controller.abort();
  }

  dismissError(): void {
    this.error = undefined;
    this.changed();
  }

  private async perform(job: Job, work: (control: JobControl) => Promise<unknown>): Promise<void> {
    const { signal } = job.controller;
    const cancelled = new Promise((resolve) => signal.addEventListener("abort", resolve));
    const onProgress = (progress: Progress) => {
      job.advance(progress);
      this.changed();
    };
    try {
      this.changed();
      if (!signal.aborted) await Promise.race([work({ signal, onProgress }), cancelled]);
    } catch (error) {
      if (!signal.aborted) this.error = (error as Error).message;
    }
    this.pending = this.pending.filter((other) => other !== job);
    this.changed();
  }
}
