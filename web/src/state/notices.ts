// The short message at the foot of the window.
import { signal } from "@preact/signals";
import { failureOf } from "../client";

export interface Notice {
  text: string;
  isError?: boolean;
  canUndo?: boolean;
}

export const notice = signal<Notice | null>(null);

/** Errors stay until they are dismissed. */
export function announce(news: Notice): void {
  notice.value = news;
  if (news.isError) return;
  setTimeout(() => {
    if (notice.value === news) notice.value = null;
  }, 8000);
}

/** For work that nobody waits for. */
export function reportFailure(work: Promise<unknown>): void {
  work.catch((error: unknown) => announce({ text: failureOf(error).error, isError: true }));
}
