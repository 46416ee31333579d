// Everything that can be taken away from the current step.

import { html, nothing } from "lit";

import { commandLine, parseRecipe } from "../../wasm/index.ts";
import { awaited } from "../components/awaited.ts";
import { drawPanels } from "../drawing/picture.ts";
import {
  download,
  linkFor,
  recipeFor,
  saveOutputs,
  saveReport,
  saveStatistics,
  stemFor,
} from "../state/departures.ts";
import type { Snapshot } from "../state/snapshot.ts";
import { saveFile } from "../state/transfer.ts";
import { panesOf } from "./diagram.ts";
import { fileInput } from "./fields.ts";
import type { Page } from "./page.ts";

export function exports(page: Page, current: Snapshot) {
  const { session } = page;
  const { reference } = session.history;
  const recipe = recipeFor(session, current);
  const recipeText = `${JSON.stringify(recipe, null, 2)}\n`;
  const stem = stemFor(current);
  const button = (label: string, possible: unknown, save: () => void) =>
    html`<button ?disabled=${!session.ready || !possible} @click=${save}>${label}</button>`;
  const runRecipe = (event: SubmitEvent) => {
    event.preventDefault();
    page.act(() =>
      page.arrivals.follow(
        parseRecipe(new FormData(event.target as HTMLFormElement).get("recipe") as string),
      ),
    );
  };
  return html`
    <h3>Save this step as</h3>
    <div class="buttons">
      ${button("Circle", true, () => download(session, current, "circle"))}
      ${button("TFLite", true, () => download(session, current, "tflite"))}
      ${button(".cir text", true, () => download(session, current, "cir"))}
      ${button("SVG", true, () => saveFile(`${stem}.svg`, drawPanels(panesOf(page).map(({ panel }) => panel))))}
      ${button("Report", reference && session.measured, () => saveReport(session, reference as Snapshot, current))}
      ${button("Statistics", current.calibration?.statistics ?? session.samples?.summary, () => saveStatistics(session, current))}
      ${button("Outputs", session.measured, () => saveOutputs(session, current))}
      ${button("Recipe", true, () => saveFile(`${stem}.recipe.json`, recipeText))}
    </div>
    ${copyable(page, "Command line", commandLine(recipe))}
    ${current.calibration?.files.length ? html`<p class="note warning">Add the statistics files to it, each after --stats.</p>` : nothing}
    ${awaited([current, recipeText], () => link(page, current))}
    <h3>Compare</h3>
    <span class="picker">With another file…${fileInput("With another file", ([file]) => session.openBeside(file), { multiple: false })}</span>
    <h3>Recipe</h3>
    <form @submit=${runRecipe}>
      <textarea name="recipe" aria-label="Recipe text" rows="12" spellcheck="false" .value=${recipeText}></textarea>
      <div class="row"><p class="note grow">Any setting of the command can go in here.</p><button ?disabled=${!session.ready}>Run</button></div>
    </form>`;
}

async function link(page: Page, current: Snapshot) {
  const { href, holdsModel } = await linkFor(page.session, current);
  return html`
    ${copyable(page, "Link", href)}
    <p class="note">It holds the recipe${holdsModel ? " and the model, or its address" : nothing}. ${holdsModel ? nothing : "Whoever follows it brings the files."}</p>`;
}

function copyable(page: Page, title: string, text: string) {
  const copy = ({ target }: Event) =>
    page.act(async () => {
      await navigator.clipboard.writeText(text);
      (target as Element).animate({ background: ["var(--good-wash)", "transparent"] }, 900);
    });
  return html`
    <div class="row"><h3 class="grow">${title}</h3><button class="quiet" aria-label="Copy the ${title.toLowerCase()}" @click=${copy}>Copy</button></div>
    <pre class=${title === "Link" ? "address" : "command"} tabindex="0">${text}</pre>`;
}
