// Formats numbers, times and identifiers for display.
const NUMBER = new Intl.NumberFormat("en");

export const number = (value: number) => NUMBER.format(value);
export const count = (value: number, one: string, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const underscoresToSpaces = (word: string) => word.replaceAll("_", " ");

/** Formats a fraction as a percentage. It never rounds up to 100% or down to 0%, which would mislead. */
export function percent(share: number | null): string {
  if (share === null) return "–";
  return `${share <= 0 || share >= 1 ? share * 100 : Math.min(99, Math.max(1, Math.round(share * 100)))}%`;
}

const UNITS: [string, number][] = [
  ["y", 365 * 86_400],
  ["mo", 30 * 86_400],
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
];

export function timeAgo(time: string, now = Date.now()): string {
  const seconds = (now - Date.parse(time)) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (!unit) return "just now";
  const amount = `${Math.floor(Math.abs(seconds) / unit[1])}${unit[0]}`;
  return seconds > 0 ? `${amount} ago` : `in ${amount}`;
}

export const formatTimestamp = (time: string) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

export const duration = (start: string | null, end: string | null) =>
  formatSeconds(start && end ? Math.max(0, Date.parse(end) - Date.parse(start)) / 1000 : null);

export function formatSeconds(seconds: number | null | undefined): string {
  if (seconds === null || seconds === undefined) return "–";
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${Math.floor(seconds % 60)}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** Splits text that the user typed into distinct entries, at commas and line breaks. */
export const entries = (text: string) => [...new Set(text.split(/[,\n]/).map((entry) => entry.trim()))].filter(Boolean);

export const classes = (...names: (string | false | null | undefined)[]) => names.filter(Boolean).join(" ");

/** Returns the class that capitalises a message, unless it starts with a name or a quotation, whose case matters. */
export const sentenceClass = (message: string) => /^[a-z]+,? /.test(message) && "sentence";
