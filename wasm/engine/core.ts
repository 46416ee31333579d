// The C++ core, as one instance of the WebAssembly module. A call is JSON each way; bytes travel beside it.
import { bytesOf, type InputFile, pieces } from "../data/files.ts";
import { fail, reason } from "../error.ts";
import type { CallName, Handle, Reply, Request } from "./calls.ts";
import instantiate, { type Bindings } from "./glue.js";

const fileLimit = 2 ** 31 - 1;

export class Core {
  readonly #bindings: Bindings;

  private constructor(bindings: Bindings) {
    this.#bindings = bindings;
  }

  static async start(module: WebAssembly.Module): Promise<Core> {
    const bindings = await instantiate({
      instantiateWasm: (imports, done) => WebAssembly.instantiate(module, imports).then(done),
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
      const text = this.#enter(name, JSON.stringify(request, lend));
      const reply = text.includes('"$bytes"') ? this.#withBytes(JSON.parse(text)) : JSON.parse(text);
      return reply?.$error === undefined ? reply : fail(reply.$error);
    } finally {
      for (const handle of lent) this.release(handle);
    }
  }

  /** Copies a file in, piece by piece, so that it is in memory once. */
  async load(file: InputFile): Promise<Handle> {
    if (file.size > fileLimit) fail("the file is over the limit of 2 GB; split the model into parts");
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
    this.#bindings.release(handle);
  }

  /** The core catches its own errors, so whatever comes out, such as a stack overflow, has cut it short. */
  #enter(name: string, request: string): string {
    try {
      return this.#bindings.call(name, request);
    } catch (error) {
      throw new WebAssembly.RuntimeError(`a fault in Circlet: ${reason(error)}`);
    }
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
