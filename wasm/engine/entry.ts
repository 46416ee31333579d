// Built as circlet-engine.js, which either runs as a worker or is imported into the caller's thread.
import { expose, transfer } from "comlink";
import nodeEndpoint from "comlink/dist/umd/node-adapter.js";
import { inNode, nodeModule } from "../platform.ts";
import { Engine } from "./engine.ts";
import { buffersIn, type Invoke, workerName } from "./messages.ts";

export function createEngine(): Invoke {
  const engine = new Engine();
  let previous: Promise<unknown> = Promise.resolve();
  return (method, ...args) => {
    const result = previous.then(() => Reflect.apply(engine[method], engine, args));
    previous = result.then(
      () => {},
      () => {},
    );
    return result;
  };
}

function serve(endpoint?: Parameters<typeof expose>[1]) {
  const invoke = createEngine();
  const answer = async (call: unknown[]) => {
    const result: unknown = await Reflect.apply(invoke, undefined, call);
    return result && typeof result === "object" ? transfer(result, [...buffersIn(result)]) : result;
  };
  expose(answer, endpoint);
}

if (inNode) {
  nodeModule("worker_threads").then(({ workerData, parentPort }) => {
    if (workerData === workerName && parentPort) serve(nodeEndpoint(parentPort));
  });
} else if (self.name === workerName && typeof document === "undefined") {
  serve();
}
