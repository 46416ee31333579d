// The ONNX importer, its dialect and GPTQ are a module of their own, made by
// scripts/shrink-engine.js. Their places in the function table hold placeholders until it is loaded.
import { inNode, nodeModule } from "../platform.ts";

/** It is needed in the middle of a call, so it cannot be awaited. A page makes such calls in a worker. */
function fetchNow(url: string): ArrayBuffer {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200) throw new Error(`${url} could not be loaded (HTTP ${request.status})`);
  return request.response;
}

export async function instantiateWithExtras(
  module: WebAssembly.Module,
  imports: WebAssembly.Imports,
  url: string,
) {
  const fs = inNode ? await nodeModule("fs") : undefined;
  const load = (index: number, args: unknown[]) => {
    const { exports } = instance;
    new WebAssembly.Instance(new WebAssembly.Module(fs?.readFileSync(new URL(url)) ?? fetchNow(url)), {
      primary: exports,
    });
    return (exports.__indirect_function_table as WebAssembly.Table).get(index)(...args);
  };
  const placeholder = new Proxy(
    {},
    {
      get:
        (_, index) =>
        (...args: unknown[]) =>
          load(Number(index), args),
    },
  );
  const instance: WebAssembly.Instance = await WebAssembly.instantiate(module, { ...imports, placeholder });
  return instance;
}
