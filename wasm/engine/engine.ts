// One thread's share of the work: the core, and the readers that feed it.
import { type Packed, readWhole } from "../data/arrays.ts";
import { DataSet, type StoredSample } from "../data/data-set.ts";
import { type FileReference, type InputFile, openFile, startsWith } from "../data/files.ts";
import { openNpz } from "../data/npy.ts";
import type { DataReference, KeyedArrays } from "../data/source.ts";
import { zipEntries } from "../data/zip.ts";
import type { PictureDecoder } from "../decoders/pictures.ts";
import { fail, inContext } from "../error.ts";
import { importFrom } from "../platform.ts";
import type { PictureOptions } from "../types/data.ts";
import type { OpenSettings } from "../types/recipe.ts";
import type { DecoderUrls } from "./assets.ts";
import type { CallName, Handle, Inputs, Reply, Request } from "./calls.ts";
import { Core } from "./core.ts";
import { findExternalFile } from "./external-data.ts";

export class Engine {
  #core!: Core;
  #decoders!: DecoderUrls;
  #pictures?: Promise<PictureDecoder>;
  readonly #dataSets = new Map<number, DataSet>();
  #dataSetCount = 0;

  async start(module: WebAssembly.Module, extrasUrl: string, decoders: DecoderUrls) {
    this.#core = await Core.start(module, extrasUrl);
    this.#decoders = decoders;
  }

  call<Name extends CallName>(name: Name, request: Request<Name>): Reply<Name> {
    return this.#core.call(name, request);
  }

  run(request: Request<"run">): Packed[] {
    return this.#core.run(request);
  }

  /** Holds a Web Lock for as long as this thread lives. */
  holdLock(name: string): Promise<void> {
    return new Promise((resolve, reject) =>
      navigator.locks.request(name, () => new Promise(() => resolve())).catch(reject),
    );
  }

  release(handle: Handle) {
    this.#core.release(handle);
  }

  /** `neighbours` are the files beside it, of which an ONNX model may name some as its external data. */
  async open(model: FileReference, settings: OpenSettings, neighbours: FileReference[] | string = []) {
    const loaded: Handle[] = [];
    const load = async (file: InputFile) => {
      loaded.push(await inContext(file.name, () => this.#core.load(file)));
      return loaded[loaded.length - 1];
    };
    try {
      return await inContext(model.name, async () => {
        const source = await openFile(model);
        this.call("refuseAsModel", { head: await source.read(0, 512) });
        const file = await load(source);
        const external: Record<string, Handle> = {};
        for (const name of this.call("externalFiles", { file }))
          external[name] = await load(await openFile(await findExternalFile(neighbours, name)));
        return this.call("open", { file, external, settings });
      });
    } finally {
      for (const handle of loaded) this.release(handle);
    }
  }

  readNpz(reference: FileReference): Promise<KeyedArrays> {
    return inContext(reference.name, async () => {
      const file = await openFile(reference);
      if (!startsWith(await file.read(0, 2), "PK")) fail("this is not an .npz file");
      const arrays: KeyedArrays = [];
      for (const array of await openNpz(await zipEntries(file)))
        arrays.push([array.key, await readWhole(array)]);
      return arrays;
    });
  }

  async openData(data: DataReference, model: Handle, inputCount: number) {
    const set = await DataSet.open(data, {
      inputCount,
      arrange: (arrays) => this.call("arrange", { model, arrays }),
      refuseOtherFiles: (head) => this.call("refuseAsData", { head }),
      openHdf5: async (file) =>
        (await importFrom<typeof import("../decoders/hdf5.ts")>(this.#decoders.hdf5)).openHdf5(file),
    });
    this.#dataSets.set(++this.#dataSetCount, set);
    return { id: this.#dataSetCount, summary: set.summary, arrangement: set.arrangement };
  }

  async readSamples(id: number, indices: number[]): Promise<StoredSample[]> {
    const set = this.#dataSets.get(id) ?? fail("the data is closed");
    const samples = [];
    for (const index of indices) samples.push(await set.read(index));
    return samples;
  }

  closeData(id: number) {
    this.#dataSets.get(id)?.close();
    this.#dataSets.delete(id);
  }

  preview(model: Handle, sample: StoredSample, pictures: PictureOptions) {
    return this.#withDecoded(sample, (decoded) => this.call("preview", { model, pictures, ...decoded }));
  }

  async feed(task: Handle, samples: StoredSample[]) {
    for (const sample of samples)
      await this.#withDecoded(sample, (decoded) => this.call("feed", { task, ...decoded }));
  }

  /** What the task makes of these samples alone. */
  async process(task: Handle, samples: StoredSample[]): Promise<KeyedArrays> {
    await this.feed(task, samples);
    return this.call("take", { task });
  }

  #withDecoded<T>({ source, name, inputs, labels }: StoredSample, work: (sample: Inputs) => T): Promise<T> {
    return inContext(source, () =>
      inContext(name, async () => {
        const decoded: Packed[] = [];
        for (const input of inputs)
          decoded.push(input.type === "picture" ? await this.#decodePicture(input) : input);
        return work({ inputs: decoded, labels });
      }),
    );
  }

  async #decodePicture({ data }: Packed): Promise<Packed> {
    this.#pictures ??= importFrom<typeof import("../decoders/pictures.ts")>(this.#decoders.pictures).then(
      ({ PictureDecoder }) => new PictureDecoder(this.#decoders),
    );
    return (await this.#pictures).decode(data as Uint8Array);
  }
}
