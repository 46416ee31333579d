import { html } from "lit";
import { live } from "lit/directives/live.js";

/** A choice of one among a few, all in view. */
export function segments<Value>(
  label: string,
  choices: [Value, string][],
  chosen: Value,
  choose: (value: Value) => void,
) {
  return html`
    <fieldset class="segments" aria-label=${label}>
      ${choices.map(
        ([value, text]) => html`
          <label>
            <input class="cover" type="radio" name=${label} .checked=${live(value === chosen)} @change=${() => choose(value)} />
            ${text}
          </label>`,
      )}
    </fieldset>`;
}
