// Days in UTC, written as `2026-03-01`.
export const DAY_MS = 86_400_000;

export const dayOf = (ms: number) => new Date(ms).toISOString().slice(0, 10);
export const daysAgo = (days: number) => dayOf(Date.now() - days * DAY_MS);
export const startOfDay = (day: string) => `${day}T00:00:00Z`;
