import type { Handle } from "../engine/calls.ts";
import { homeThread, type Thread } from "../engine/thread.ts";
import { fail } from "../error.ts";
import { onPage } from "../platform.ts";
import type { JobOptions } from "../types/jobs.ts";

/** Makes an object in the given engine. */
export type Maker<Made> = (thread: Thread, job: JobOptions) => Promise<Made & { handle: Handle }>;

const finalizer = new FinalizationRegistry<Resident>((resident) => resident.close());

/** An object in the home engine. On a page, it is made again if that engine's worker has died. */
export class Resident {
  #thread: Thread;
  #handle?: Promise<Handle>;
  readonly #remake?: Maker<object>;
  #users = 0;
  #closed = false;

  constructor(thread: Thread, handle: Handle, remake?: Maker<object>) {
    this.#thread = thread;
    this.#handle = Promise.resolve(handle);
    this.#remake = onPage ? remake : undefined;
  }

  /** Rejects as soon as the job is cancelled, even if the engine is in the middle of a call. */
  static async make<Made extends object>(
    maker: Maker<Made>,
    job: JobOptions = {},
  ): Promise<[Resident, Made]> {
    job.signal?.throwIfAborted();
    const thread = homeThread();
    const making = maker(thread, job);
    try {
      const made = await cancellable(making, job.signal);
      return [new Resident(thread, made.handle, maker), made];
    } catch (error) {
      making.then(({ handle }) => thread.release(handle)).catch(() => {});
      throw error;
    }
  }

  /** Another object that the same call made. */
  beside(handle: Handle, remake?: Maker<object>): Resident {
    return new Resident(this.#thread, handle, remake);
  }

  /** Closes it when the owner is garbage. */
  closedWith(owner: object): this {
    finalizer.register(owner, this);
    return this;
  }

  expectOpen() {
    if (this.#closed) fail("it has been closed; open it again");
  }

  /** The object stays until the work ends, even if it is closed meanwhile. */
  async use<T>(work: (thread: Thread, handle: Handle) => Promise<T>): Promise<T> {
    this.#users++;
    try {
      if (!this.#thread.alive || !this.#handle) {
        const remake = this.#remake ?? fail("it was lost when the engine stopped; open it again");
        this.#thread = homeThread();
        this.#handle = remake(this.#thread, {}).then(({ handle }) => handle);
      }
      return await work(this.#thread, await this.#handle);
    } finally {
      this.#users--;
      if (this.#closed) this.close();
    }
  }

  close() {
    this.#closed = true;
    if (this.#users > 0) return;
    const thread = this.#thread;
    this.#handle?.then((handle) => thread.release(handle)).catch(() => {});
    this.#handle = undefined;
  }
}

export function cancellable<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const cancel = () => reject(signal?.reason);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", cancel));
  });
}
