import { html } from "lit";
import { EXAMPLES } from "../state/examples.ts";
import type { Page } from "./page.ts";

export function header(page: Page) {
  const leave = (arrive: () => void) => {
    document.getElementById("examples")?.hidePopover();
    page.act(arrive);
  };
  const openAddress = (event: SubmitEvent) => {
    event.preventDefault();
    const address = new FormData(event.target as HTMLFormElement).get("address") as string;
    leave(() => page.arrivals.url(address.trim()));
  };
  return html`
    <header class="row">
      <h1 class="row"><img src="icon.svg" alt="" width="22" height="22" />Circlet</h1>
      <button popovertarget="examples">Examples or URL</button>
      <div id="examples" popover>
        ${EXAMPLES.map(
          (example) => html`
            <button class="example" aria-description=${example.hint}
              @click=${() => leave(() => page.arrivals.example(example))}>
              <b>${example.title}</b><span class="note" aria-hidden="true">${example.hint}</span>
            </button>`,
        )}
        <form class="row" @submit=${openAddress}>
          <input class="grow" name="address" type="url" required aria-label="URL" placeholder="https://…/net.tflite" />
          <button>Fetch</button>
        </form>
      </div>
      <span class="grow"></span>
      <p class="privacy note row">
        <svg width="11" height="13" aria-hidden="true" fill="currentColor">
          <rect y="5" width="11" height="8" rx="1.5" />
          <path d="M2.75 6V3.5a2.75 2.75 0 0 1 5.5 0V6" fill="none" stroke="currentColor" stroke-width="1.4" />
        </svg>
        Your files stay on this device
      </p>
      <a href="manual/" target="_blank">Manual</a>
      <button class="quiet theme" aria-label="Light or dark" @click=${switchTheme}>
        <svg width="14" height="14" aria-hidden="true" fill="currentColor">
          <circle cx="7" cy="7" r="6.3" fill="none" stroke="currentColor" stroke-width="1.4" />
          <path d="M7 1a6 6 0 0 1 0 12z" />
        </svg>
      </button>
    </header>`;
}

/** From the system's theme to the other one, and back. */
function switchTheme(): void {
  const { style } = document.documentElement;
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  style.colorScheme = style.colorScheme ? "" : other;
}
