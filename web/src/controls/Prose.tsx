import type { Refusal } from "../api";
import { sentence } from "../format";

/** Text in which the compiler has put steps between backquotes. */
export function Prose({ text }: { text: string }) {
  return <>{text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

export function Refused({ refusal: { reason, remedy } }: { refusal: Refusal }) {
  return <Prose text={`${sentence(reason)} ${sentence(remedy)}`} />;
}
