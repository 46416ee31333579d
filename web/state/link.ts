// A state of the playground, held in the fragment of its address. Browsers send no fragment to a server.

import type { Recipe } from "../../wasm/index.ts";

export interface Link {
  /** The URL of a model. */
  model?: string;
  /** A model as `.cir` text. */
  text?: string;
  /** The URL of samples. */
  data?: string;
  /** A recipe as JSON. */
  recipe?: string;
  /** The id of one of the examples. */
  example?: string;
}

export function readLink(fragment: string): Link {
  return Object.fromEntries(new URLSearchParams(fragment.slice(1)));
}

export function writeLink(page: string | URL, link: Omit<Link, "recipe">, recipe?: Recipe): string {
  const entries = Object.entries({ ...link, recipe: JSON.stringify(recipe) }).filter(([, value]) => value);
  return new URL(`#${new URLSearchParams(entries)}`, page).href;
}
