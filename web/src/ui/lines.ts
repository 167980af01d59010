/** Splits what the user typed into its distinct lines. Unlike `entries`, it keeps the commas within each. */
export const lines = (text: string) => [...new Set(text.split("\n").map((line) => line.trim()))].filter(Boolean);
