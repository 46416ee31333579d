// How numbers are written.

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function count(value: number): string {
  return value < 100_000 ? value.toLocaleString("en") : short.format(value).replace("B", "G");
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function bytes(value?: number): string {
  if (value === undefined) return "–";
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, value)) / 3));
  return `${real(value / 1000 ** power, 3)} ${["B", "kB", "MB", "GB"][power]}`;
}

export function percent(fraction: number): string {
  return `${(100 * fraction).toFixed(1)}%`;
}

/** Past 140 dB, the difference is below float32's own rounding. */
export function decibels(value: number): string {
  return value > 140 ? "exact" : `${value.toFixed(1)} dB`;
}

export function real(value: number, digits = 4): string {
  const rounded = Number(value.toPrecision(digits));
  return rounded !== 0 && Math.abs(rounded) < 1e-3 ? rounded.toExponential() : String(rounded);
}

export function duration(seconds: number): string {
  return seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`;
}
