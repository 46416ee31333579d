// Form controls.

import { html, nothing } from "lit";
import { live } from "lit/directives/live.js";
import type { NamedFile } from "../../wasm/index.ts";

/** `undefined` stands for the default. */
export type Options<Value> = [Value, string][];

export function dropDown<Value>(
  label: string,
  options: Options<Value>,
  chosen: Value,
  choose: (value: Value) => void,
) {
  const onChange = (event: Event) => choose(options[(event.target as HTMLSelectElement).selectedIndex][0]);
  return html`
    <select aria-label=${label} @change=${onChange}>
      ${options.map(([value, text]) => html`<option .selected=${live(value === chosen)}>${text}</option>`)}
    </select>`;
}

export function field(label: string, control: unknown) {
  return html`<label class="field"><span>${label}</span>${control}</label>`;
}

export function textBox(value: unknown, placeholder: string, enter: (text: string) => void) {
  const onChange = (event: Event) => enter((event.target as HTMLInputElement).value.trim());
  return html`<input inputmode="decimal" placeholder=${placeholder} .value=${String(value ?? "")} @change=${onChange} />`;
}

export function checkBox(checked: boolean, set: (checked: boolean) => void) {
  const onChange = (event: Event) => set((event.target as HTMLInputElement).checked);
  return html`<input type="checkbox" .checked=${live(checked)} @change=${onChange} />`;
}

/** Covers its parent. It is emptied at once, so that a file can be chosen again after it has changed. */
export function fileInput(
  label: string,
  take: (files: File[]) => void,
  { folder = false, multiple = true } = {},
) {
  const onChange = (event: Event) => {
    const input = event.target as HTMLInputElement;
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length > 0) take(files);
  };
  return html`<input class="cover" type="file" title="" aria-label=${label} ?multiple=${multiple} webkitdirectory=${folder ? "" : nothing} @change=${onChange} />`;
}

export function named(files: File[]): NamedFile[] {
  return files.map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}
