// The ways in: files, an address, an example, a link.

import { type NamedFile, parseRecipe, type Recipe } from "../../wasm/index.ts";
import { EXAMPLES, type Example } from "./examples.ts";
import { type Link, readLink } from "./link.ts";
import { Samples } from "./samples.ts";
import type { Opening, Session } from "./session.ts";
import { fetchFile, parseFile } from "./transfer.ts";

const MODEL_SUFFIX = /\.(circle|tflite|onnx|cir)$/i;
const DATA_SUFFIX = /\.(npz|npy|h5|hdf5|zip|png|jpe?g)$/i;
const RECIPE_SUFFIX = /\.json$/i;

export class Arrivals {
  /** From a link or a file, waiting for its model. */
  recipe?: Recipe;

  constructor(private readonly session: Session) {}

  /** A model, and the files that hold its weights if it is ONNX. */
  model(files: File[]): void {
    const file = files.find(({ name }) => MODEL_SUFFIX.test(name)) ?? files[0];
    const externalData = files.filter((other) => other !== file);
    const { recipe } = this;
    this.recipe = undefined;
    const source = { name: file.name, content: file, externalData, settings: recipe?.open };
    this.session.open(() => ({ source, steps: recipe?.steps }));
  }

  /** Sorts dropped files by their suffixes. What is in a folder is data. */
  async drop(dropped: NamedFile[]): Promise<void> {
    if (dropped.length === 0) throw new Error("the dropped folder is empty");
    const isSample = ({ path }: NamedFile) => path.includes("/") || DATA_SUFFIX.test(path);
    // Strays among samples are for the data reader to skip, and must not replace the model.
    const onlySamples =
      dropped.some(isSample) && !dropped.some(({ path }) => !path.includes("/") && MODEL_SUFFIX.test(path));
    const isData = (entry: NamedFile) => isSample(entry) || (onlySamples && !RECIPE_SUFFIX.test(entry.path));
    const data = dropped.filter(isData);
    const loose = dropped.filter((entry) => !isData(entry)).map(({ file }) => file as File);
    const recipe = loose.find(({ name }) => RECIPE_SUFFIX.test(name));
    const models = loose.filter((file) => file !== recipe);
    if (recipe) this.recipe = await parseFile(recipe, parseRecipe);
    if (models.length > 0) this.model(models);
    if (data.length > 0) this.session.useSamples(data);
    if (this.recipe && this.session.history.current) this.follow(this.recipe);
  }

  /** Takes a recipe's steps from the model that is open. */
  follow({ open, steps }: Pick<Recipe, "open" | "steps">): void {
    const { session } = this;
    const source = session.history.current?.source;
    this.recipe = undefined;
    if (!source?.content || JSON.stringify(open) === JSON.stringify(source.settings)) session.replay(steps);
    else session.open(() => ({ source: { ...source, settings: open }, samples: session.samples, steps }));
  }

  example(example: Example): void {
    const { model, data, classes } = example;
    const address = (file: string) => new URL(`examples/${file}`, document.baseURI).href;
    this.session.samples = this.session.testSamples = undefined;
    this.session.open(async (signal) => {
      const opening = await obtain({ model: address(model), data: data && address(data) }, signal, classes);
      return { ...opening, example, steps: example.steps };
    });
  }

  url(model: string): void {
    this.session.open((signal) => obtain({ model }, signal));
  }

  /** An empty fragment opens the first example. */
  link(fragment: string): void {
    const link = readLink(fragment);
    const recipe = link.recipe ? parseRecipe(link.recipe) : undefined;
    if (link.model || link.text) {
      this.session.open(async (signal) => {
        const { source, samples } = await obtain(link, signal);
        return { source: { ...source, settings: recipe?.open }, samples, steps: recipe?.steps };
      });
    } else if (recipe) {
      this.recipe = recipe;
      for (const step of recipe.steps) this.session.choices.adopt(step);
    } else {
      this.example(EXAMPLES.find(({ id }) => id === link.example) ?? EXAMPLES[0]);
    }
  }
}

async function obtain(
  { model, text, data }: Link,
  signal: AbortSignal,
  classes?: string[],
): Promise<Opening> {
  const [file, dataFile] = await Promise.all(
    [model, data].map((url) => (url ? fetchFile(url, signal) : undefined)),
  );
  return {
    source: file ? { name: file.name, content: file, url: model } : { name: "model.cir", content: text },
    samples:
      dataFile && new Samples([{ path: dataFile.name, file: dataFile }], { url: data as string, classes }),
  };
}
