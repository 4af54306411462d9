// Fetching for components.
import { useLayoutEffect, useState } from "preact/hooks";
import type { Id, Place } from "../api";
import { failureOf, send } from "../client";
import { epoch } from "./study";

export interface Remote<T> {
  value?: T;
  error?: string;
  retry: () => void;
}

const mostAnswers = 200;
const answers = new Map<string, unknown>();

function keep(key: string, answer: unknown): void {
  answers.set(key, answer);
  for (const oldest of answers.keys()) {
    if (answers.size <= mostAnswers) break;
    answers.delete(oldest);
  }
}

/**
 * What `load` gives, remembered under `name`. It starts after `delay` milliseconds, so that walking through
 * the tree or typing asks only about where one stops.
 */
export function useRemote<T>(name: string, load: (signal: AbortSignal) => Promise<T>, delay = 0): Remote<T> {
  const key = `${epoch.value} ${name}`;
  const [outcome, setOutcome] = useState<{ key?: string; value?: T; error?: string }>({});
  const [attempt, setAttempt] = useState(0);
  const known = outcome.key === key ? outcome : { value: answers.get(key) as T | undefined };

  useLayoutEffect(() => {
    if (known.value !== undefined) {
      setOutcome({ key, value: known.value });
      return undefined;
    }
    const request = new AbortController();
    const finish = (result: typeof outcome) => {
      if (result.value !== undefined) keep(key, result.value);
      if (!request.signal.aborted) setOutcome({ key, ...result });
    };
    const start = () => {
      load(request.signal).then(
        (value) => finish({ value }),
        (error: unknown) => finish({ error: failureOf(error).error }),
      );
    };
    const timer = delay ? setTimeout(start, delay) : undefined;
    if (!delay) start();
    return () => {
      clearTimeout(timer);
      request.abort();
    };
  }, [key, attempt]);

  const retry = () => {
    setOutcome({});
    setAttempt(attempt + 1);
  };
  return { ...known, retry };
}

export function useAccesses(id: Id) {
  return useRemote(`accesses ${id}`, (signal) => send("GET api/variants/:id/accesses", { id, signal }));
}

export function useOffers(id: Id, { kind, name, statement }: Place, delay: number) {
  const query = { kind, name, statement };
  const load = (signal: AbortSignal) => send("GET api/variants/:id/offers", { id, query, signal });
  return useRemote(`offers ${id} ${JSON.stringify(query)}`, load, delay);
}
