import { listenForDrops } from "./drops.ts";
import { Page } from "./page.ts";

const page = new Page(document.body);
const followLink = () => page.act(() => page.arrivals.link(location.hash));

addEventListener("hashchange", followLink);
addEventListener("keydown", (event) => {
  const typing = (event.composedPath()[0] as Element).matches("input, textarea, select, [contenteditable]");
  if (event.key !== "/" || typing) return;
  event.preventDefault();
  document.querySelector<HTMLElement>("circlet-search input")?.focus();
});
listenForDrops(page);
followLink();

// Only secure origins have service workers.
navigator.serviceWorker?.register("offline.js").catch(() => {});
