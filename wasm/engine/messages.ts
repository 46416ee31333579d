import type { Engine } from "./engine.ts";

/** The name by which a worker knows that it is to be an engine. */
export const workerName = "circlet-engine";

/** Calls a method of an engine, after all earlier calls have ended. */
export type Invoke = <Method extends keyof Engine>(
  method: Method,
  ...args: Parameters<Engine[Method]>
) => Promise<Awaited<ReturnType<Engine[Method]>>>;

/** The buffers of all arrays in a message, so that they can be moved rather than copied. */
export function buffersIn(value: unknown, found = new Set<ArrayBuffer>()): Set<ArrayBuffer> {
  if (ArrayBuffer.isView(value)) found.add(value.buffer as ArrayBuffer);
  else if (value && typeof value === "object")
    for (const item of Object.values(value)) buffersIn(item, found);
  return found;
}
