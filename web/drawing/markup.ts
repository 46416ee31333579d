/** SVG source in which every string from outside has been escaped. */
export class Markup {
  constructor(readonly source: string) {}
}

type Part = string | number | false | undefined | Markup | Part[];

/** A template tag. Strings become text; only nested templates stay markup. */
export function markup(template: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(String.raw({ raw: template }, ...parts.map(sourceOf)));
}

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(sourceOf).join("");
  if (part === false || part === undefined) return "";
  // XML has no way to spell most control characters, lone surrogates or non-characters.
  return String(part)
    .replace(/[\p{Cc}\p{Cs}\p{NChar}]/gu, "\ufffd")
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
