// Requests to the server, typed by the table of routes in api.ts.
import type { Failure, Id, Routes } from "./api";

type Route = keyof Routes;
type Request<R extends Route> = Omit<Routes[R], "reply"> &
  (R extends `${string}:id${string}` ? { id: Id } : unknown) & { signal?: AbortSignal };

interface Parts {
  id?: Id;
  query?: Record<string, string | number | undefined>;
  body?: unknown;
  signal?: AbortSignal;
}

export class RequestError extends Error {
  /** `status` is 0 if no answer came. */
  constructor(
    readonly status: number,
    readonly failure: Failure,
  ) {
    super(failure.error);
  }
}

export function failureOf(error: unknown): Failure {
  if (error instanceof RequestError) return error.failure;
  return { error: error instanceof Error ? error.message : String(error) };
}

export function addressOf<R extends Route>(route: R, request: Request<R>): string {
  const { id, query = {} } = request as Parts;
  const path = route.replace(/^\w+ /, "").replace(":id", String(id));
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, String(value)]],
  );
  return given.length ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export async function send<R extends Route>(route: R, request: Request<R>): Promise<Routes[R]["reply"]> {
  const { body, signal } = request as Parts;
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(addressOf(route, request), { signal, ...(body ? post : {}) }).catch(() => {
    throw new RequestError(0, { error: "The server does not answer." });
  });
  if (response.ok) return (await response.json()) as Routes[R]["reply"];
  const unreadable = { error: `The server answered with status ${response.status}.` };
  throw new RequestError(response.status, (await response.json().catch(() => unreadable)) as Failure);
}
