// What stands in the place of content that is on its way, has failed, or does not exist yet.
import type { ComponentChildren } from "preact";
import type { Remote } from "../state/remote";
import { Prose } from "./Prose";

export function Waiting({ children }: { children: ComponentChildren }) {
  return (
    <p class="waiting">
      <span class="spinner" />
      {children}
    </p>
  );
}

export function Placeholder({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="placeholder">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

interface LoadedProps<T> {
  remote: Remote<T>;
  waiting: string;
  children: (value: T) => ComponentChildren;
}

export function Loaded<T>({ remote, waiting, children }: LoadedProps<T>) {
  if (remote.value !== undefined) return <>{children(remote.value)}</>;
  if (remote.error === undefined) return <Waiting>{waiting}</Waiting>;
  return (
    <p class="note bad">
      <Prose text={remote.error} />{" "}
      <button type="button" class="link" onClick={remote.retry}>
        Try again
      </button>
    </p>
  );
}
