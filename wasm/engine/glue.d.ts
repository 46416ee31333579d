// What Emscripten generates from bindings.cpp. The build puts it in place of this file.

export interface Bindings {
  call(name: string, request: string): string;
  /** 0 if there is no room. */
  allocate(size: number): number;
  /** Valid until the memory grows. */
  view(handle: number): Uint8Array;
  release(handle: number): void;
  lastInput(model: number, position: number): Uint8Array;
  runAgain(model: number): boolean;
  lastOutput(model: number, position: number): Uint8Array;
  outOfMemory: string;
}

export default function instantiate(settings: {
  instantiateWasm(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void): unknown;
  printErr(line: string): void;
}): Promise<Bindings>;
