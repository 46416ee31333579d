// The C++ core, as one instance of the WebAssembly module. A call is JSON each way; bytes travel beside it.
import type { Packed } from "../data/arrays.ts";
import { bytesOf, type InputFile, pieces } from "../data/files.ts";
import { fail, reason } from "../error.ts";
import type { CallName, Handle, Reply, Request } from "./calls.ts";
import { instantiateWithExtras } from "./extras.ts";
import instantiate, { type Bindings } from "./glue.js";

const fileLimit = 2 ** 31 - 1;

/** The core catches its own errors, so whatever comes out, such as a stack overflow, has cut it short. */
function guarded<T>(enter: () => T): T {
  try {
    return enter();
  } catch (error) {
    throw new WebAssembly.RuntimeError(`a fault in Circlet: ${reason(error)}`);
  }
}

export class Core {
  readonly #bindings: Bindings;
  /** By model, if it can be repeated: the keys, types and shapes that went in, and what came out. */
  readonly #lastRuns = new Map<Handle, { form: string; outputs: Omit<Packed, "data">[] }>();

  private constructor(bindings: Bindings) {
    this.#bindings = bindings;
  }

  static async start(module: WebAssembly.Module, extrasUrl: string): Promise<Core> {
    const bindings = await instantiate({
      instantiateWasm: (imports, done) => instantiateWithExtras(module, imports, extrasUrl).then(done),
      printErr: () => {},
    });
    return new Core(bindings);
  }

  call<Name extends CallName>(name: Name, request: Request<Name>): Reply<Name> {
    const lent: Handle[] = [];
    const lend = (_: string, value: unknown) => {
      if (!ArrayBuffer.isView(value)) return value;
      const handle = this.#allocate(value.byteLength);
      this.#bindings.view(handle).set(bytesOf(value));
      return lent[lent.push(handle) - 1];
    };
    try {
      const json = JSON.stringify(request, lend);
      const text = guarded(() => this.#bindings.call(name, json));
      const reply = text.includes('"$bytes"') ? this.#withBytes(JSON.parse(text)) : JSON.parse(text);
      return reply?.$error === undefined ? reply : fail(reply.$error);
    } finally {
      for (const handle of lent) this.release(handle);
    }
  }

  /** The call "run", but without JSON where it is like the last one. */
  run(request: Request<"run">): Packed[] {
    const { model, inputs, named, keepState } = request;
    const form = `${named}${inputs.map(([key, { type, shape }]) => ` ${key} ${type} ${shape}`)}`;
    const last = this.#lastRuns.get(model);
    if (last?.form === form && !keepState) {
      for (const [position, [, { data }]] of inputs.entries())
        this.#bindings.lastInput(model, position).set(data as Uint8Array);
      if (guarded(() => this.#bindings.runAgain(model))) {
        return last.outputs.map(({ type, shape }, position) => ({
          type,
          shape: shape.slice(),
          data: this.#bindings.lastOutput(model, position).slice(),
        }));
      }
    }
    this.#lastRuns.delete(model);
    const { outputs, repeatable } = this.call("run", request);
    if (repeatable)
      this.#lastRuns.set(model, {
        form,
        outputs: outputs.map(({ type, shape }) => ({ type, shape: shape.slice() })),
      });
    return outputs;
  }

  /** Copies a file in, piece by piece, so that it is in memory once. */
  async load(file: InputFile): Promise<Handle> {
    if (file.size > fileLimit) fail("the file is over the limit of 2 GiB; split the model into parts");
    const handle = this.#allocate(file.size);
    try {
      let offset = 0;
      for await (const piece of pieces(file)) {
        this.#bindings.view(handle).set(piece, offset);
        offset += piece.length;
      }
      return handle;
    } catch (error) {
      this.release(handle);
      throw error;
    }
  }

  release(handle: Handle) {
    this.#lastRuns.delete(handle);
    this.#bindings.release(handle);
  }

  #allocate(size: number): Handle {
    return this.#bindings.allocate(size) || fail(this.#bindings.outOfMemory);
  }

  /** Copies out the bytes that a reply refers to. */
  #withBytes(value: Record<string, unknown>): unknown {
    if (typeof value.$bytes === "number") {
      const bytes = this.#bindings.view(value.$bytes).slice();
      this.release(value.$bytes);
      return bytes;
    }
    for (const [key, item] of Object.entries(value)) {
      if (item && typeof item === "object") value[key] = this.#withBytes(item as typeof value);
    }
    return value;
  }
}
