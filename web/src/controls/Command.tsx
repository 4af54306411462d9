// A command is described once, and then serves as a button, an item of a menu, a shortcut and a line of help.
import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { reportFailure } from "../state/notices";
import { Icon, type IconName } from "./Icon";
import { moveFocus, Popover } from "./Popover";

export interface Command {
  label: string;
  /** As KeyboardEvent.key spells it, after "Ctrl+" if that is held. */
  key?: string;
  icon?: IconName;
  hint?: string;
  isDisabled?: boolean;
  isChecked?: boolean;
  run: () => unknown;
}

export function perform(command: Command): void {
  if (!command.isDisabled) reportFailure(Promise.resolve(command.run()));
}

export function keyName(key: string): string {
  return key.replace(/\b\w$/, (letter) => letter.toUpperCase());
}

interface ButtonProps {
  command: Command;
  look?: "primary" | "quiet" | "icon-only";
}

export function CommandButton({ command, look }: ButtonProps) {
  const { label, key, icon, hint, isDisabled, isChecked } = command;
  return (
    <button
      type="button"
      class={look}
      aria-label={label}
      aria-pressed={isChecked}
      title={`${hint ?? label}${key ? ` (${keyName(key)})` : ""}`}
      disabled={isDisabled}
      onClick={() => perform(command)}
    >
      {icon && <Icon name={icon} />}
      {look !== "icon-only" && label}
    </button>
  );
}

const menu = signal<{ anchor: DOMRect; commands: Command[] } | null>(null);
const closeMenu = () => (menu.value = null);

export function openMenu(anchor: DOMRect, commands: Command[]): void {
  menu.value = { anchor, commands };
}

interface MenuButtonProps {
  label: string;
  commands: () => Command[];
  look?: ButtonProps["look"];
  children: ComponentChildren;
}

export function MenuButton({ label, commands, look, children }: MenuButtonProps) {
  return (
    <button
      type="button"
      class={look}
      aria-label={label}
      aria-haspopup="menu"
      title={label}
      onClick={({ currentTarget }) => openMenu(currentTarget.getBoundingClientRect(), commands())}
    >
      {children}
    </button>
  );
}

/** The one menu that is open. */
export function Menu() {
  if (!menu.value) return null;
  const { anchor, commands } = menu.value;
  return (
    <Popover
      anchor={anchor}
      onDismiss={closeMenu}
      class="menu"
      role="menu"
      onKeyDown={(event) => {
        const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (by) moveFocus(event.currentTarget, "button:enabled", by);
      }}
    >
      {commands.map((command) => (
        <button
          type="button"
          role={command.isChecked === undefined ? "menuitem" : "menuitemcheckbox"}
          aria-checked={command.isChecked}
          disabled={command.isDisabled}
          onClick={() => {
            closeMenu();
            perform(command);
          }}
        >
          <span class="tick">{command.isChecked && <Icon name="check" />}</span>
          <span class="grow">
            {command.label}
            {command.hint && <small>{command.hint}</small>}
          </span>
          {command.key && <kbd>{keyName(command.key)}</kbd>}
        </button>
      ))}
    </Popover>
  );
}
