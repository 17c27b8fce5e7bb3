/** Times, always in the browser's zone and locale. */

import type { Parts } from "../api";

const CLOCK = { hour: "numeric", minute: "2-digit" } as const;
const DAY = { weekday: "short", day: "numeric", month: "short" } as const;

/** The clock alone if it is today, and the year only if that is not this one. */
export function localTime(timestamp: string): string {
  const [date, now] = [new Date(timestamp), new Date()];
  const day = date.toDateString() === now.toDateString() ? {} : DAY;
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return date.toLocaleString(undefined, { ...CLOCK, ...day, year });
}

export function localText(parts: Parts): string {
  return parts.map((part) => (typeof part === "string" ? part : localTime(part.at))).join("");
}
