import { type Endpoint, transfer, wrap } from "comlink";
import nodeEndpoint from "comlink/dist/umd/node-adapter.js";
import { CircletError, engineFault, reason } from "../error.ts";
import { importFrom, inNode, nodeModule, onPage } from "../platform.ts";
import { coreModule, decoderUrls, engineUrl } from "./assets.ts";
import type { CallName, Handle, Reply, Request } from "./calls.ts";
import { buffersIn, type Invoke, workerName } from "./messages.ts";

interface Connection {
  invoke: Invoke;
  end(): void;
}

async function startWorker(onDeath: (cause: string) => void): Promise<[Endpoint, { terminate(): unknown }]> {
  if (inNode) {
    const { Worker } = await nodeModule("worker_threads");
    const worker = new Worker(new URL(engineUrl), { workerData: workerName, execArgv: [] });
    worker.on("error", (error) => onDeath(reason(error))).on("exit", () => onDeath("its worker was ended"));
    return [nodeEndpoint(worker), worker];
  }
  // A worker's script must be of the page's origin. A blob is, and may import from any other.
  const script = new Blob([`import ${JSON.stringify(engineUrl)};`], { type: "text/javascript" });
  const url = new URL(engineUrl).origin === location.origin ? engineUrl : URL.createObjectURL(script);
  const worker = new Worker(url, { type: "module", name: workerName });
  worker.addEventListener("error", (event) => onDeath(event.message ?? "its worker could not be loaded"));
  return [worker, worker];
}

/** A browser has no event for a worker's end, but frees its locks. Fails on pages that may not use them. */
async function watch(invoke: Invoke) {
  const lock = `${workerName} ${crypto.randomUUID()}`;
  await invoke("holdLock", lock);
  await navigator.locks.request(lock, () => {});
}

async function connectToWorker(onDeath: (cause: string) => void): Promise<Connection> {
  const [endpoint, worker] = await startWorker(onDeath);
  const remote = wrap<(call: unknown[]) => unknown>(endpoint);
  // Samples were read for this call alone, so they can be moved.
  const invoke = (...call: unknown[]) =>
    remote(call[0] === "process" || call[0] === "feed" ? transfer(call, [...buffersIn(call)]) : call);
  if (!inNode)
    watch(invoke as Invoke).then(
      () => onDeath("its worker was ended"),
      () => {},
    );
  return { invoke: invoke as Invoke, end: () => worker.terminate() };
}

async function connectHere(): Promise<Connection> {
  const { createEngine } = await importFrom<typeof import("./entry.ts")>(engineUrl);
  return { invoke: createEngine(), end: () => {} };
}

/** An engine, in a worker or in this thread. If it dies, all calls to it fail. */
export class Thread {
  #death?: CircletError;
  readonly #connection: Promise<Connection>;
  readonly #waiting = new Set<(error: unknown) => void>();

  constructor(place: "here" | "worker") {
    const connection = place === "here" ? connectHere() : connectToWorker((cause) => this.stop(cause));
    this.#connection = Promise.all([connection, coreModule()]).then(
      async ([connected, { module, extrasUrl }]) => {
        await connected.invoke("start", module, extrasUrl, decoderUrls);
        return connected;
      },
    );
    this.#connection.catch((error) => this.stop(reason(error)));
    this.#end = () => connection.then(({ end }) => end()).catch(() => {});
  }

  readonly #end: () => void;

  get alive(): boolean {
    return !this.#death;
  }

  readonly invoke: Invoke = (method, ...args) =>
    new Promise((resolve, reject) => {
      if (this.#death) return reject(this.#death);
      this.#waiting.add(reject);
      this.#connection
        .then(({ invoke }) => invoke(method, ...args))
        .then(resolve, (error) => {
          if (Object(error).name === engineFault) this.stop(reason(error));
          reject(error instanceof CircletError ? error : new CircletError(reason(error)));
        })
        .finally(() => this.#waiting.delete(reject));
    });

  call<Name extends CallName>(name: Name, request: Request<Name>): Promise<Reply<Name>> {
    return this.invoke("call", name, request) as Promise<Reply<Name>>;
  }

  release(handle: Handle) {
    this.invoke("release", handle).catch(() => {}); // a dead engine holds nothing
  }

  /** Releases the handle when the work ends. */
  async holding<T>(handle: Handle, work: (handle: Handle) => Promise<T>): Promise<T> {
    try {
      return await work(handle);
    } finally {
      this.release(handle);
    }
  }

  stop(cause = "it was closed") {
    this.#death ??= new CircletError(
      `the engine stopped (${cause}); try again, with fewer jobs if memory is short`,
    );
    for (const reject of this.#waiting) reject(this.#death);
    this.#end();
  }
}

const spares: Thread[] = [];

export function helperThread(): Thread {
  return spares.pop() ?? new Thread("worker");
}

/** Starts workers at once, so that a job within `work` need not wait for them. Those not taken end with it. */
export async function withWorkers<T>(count: number, work: () => Promise<T>): Promise<T> {
  spares.push(...Array.from({ length: count }, () => new Thread("worker")));
  try {
    return await work();
  } finally {
    for (const spare of spares.splice(0)) spare.stop();
  }
}

function renewed(place: "here" | "worker"): () => Thread {
  let thread: Thread | undefined;
  return () => {
    if (!thread?.alive) thread = new Thread(place);
    return thread;
  };
}

/** The engine of the caller's own thread. */
export const localThread = renewed("here");

/** The one engine in which all models live. A page keeps it in a worker. */
export const homeThread = onPage ? renewed("worker") : localThread;
