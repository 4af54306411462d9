import { useLayoutEffect, useRef } from "preact/hooks";
import type { Variant } from "../api";
import { rename } from "../state/edits";
import { reportFailure } from "../state/notices";
import { focusSoon, isRenaming } from "../state/workspace";

export function NameInput({ variant }: { variant: Variant }) {
  const ref = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const timer = setTimeout(() => ref.current?.select()); // after a menu has given the focus back
    return () => clearTimeout(timer);
  }, []);

  const finish = (name: string) => {
    if (!isRenaming.value) return;
    isRenaming.value = false;
    reportFailure(rename(variant, name.trim()));
  };
  return (
    <input
      ref={ref}
      class="grow"
      aria-label="Name of the variant"
      placeholder="A name for this variant"
      maxLength={200}
      defaultValue={variant.name}
      onBlur={({ currentTarget }) => finish(currentTarget.value)}
      onKeyDown={({ key, currentTarget }) => {
        if (key !== "Enter" && key !== "Escape") return;
        finish(key === "Enter" ? currentTarget.value : variant.name);
        focusSoon(".tree-view");
      }}
    />
  );
}
