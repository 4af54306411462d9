// A kernel while it is being written. The server's form has the sizes as one text; here each has a box.
import { batch, computed, effect, signal } from "@preact/signals";
import type { KernelCheck, KernelForm } from "../api";
import { failureOf, send } from "../client";

export const blankForm: KernelForm = {
  name: "kernel",
  domain: "",
  instructions: "",
  types: "",
  sizes: "",
  target: "",
  precision: "default",
};

function parseSizes(text: string): Map<string, string> {
  return new Map(
    [...text.matchAll(/(\w+)\s*=\s*([^\s,]*)/g)].map(([, name = "", value = ""]) => [name, value]),
  );
}

export class Draft {
  readonly fields = signal(blankForm);
  readonly sizeNames = signal<string[]>([]);
  /** Also of names that the kernel has lost, perhaps only for a keystroke. */
  private readonly givenSizes = signal(new Map<string, string>());
  readonly check = signal<KernelCheck | null>(null);
  readonly error = signal("");

  readonly form = computed<KernelForm>(() => {
    const names = this.sizeNames.value.filter((name) => this.sizeOf(name).trim());
    return { ...this.fields.value, sizes: names.map((name) => `${name}=${this.sizeOf(name)}`).join(", ") };
  });

  constructor(form: KernelForm) {
    this.load(form);
  }

  load(form: KernelForm): void {
    const sizes = parseSizes(form.sizes);
    batch(() => {
      this.fields.value = form;
      this.givenSizes.value = sizes;
      this.sizeNames.value = [...sizes.keys()];
      this.check.value = null;
    });
  }

  set(change: Partial<KernelForm>): void {
    this.fields.value = { ...this.fields.value, ...change };
  }

  /** Until one is given, a value at which the kernel as written is likely to be quick. */
  sizeOf(name: string): string {
    return this.givenSizes.value.get(name) ?? (this.sizeNames.value.length <= 3 ? "256" : "16");
  }

  setSize(name: string, value: string): void {
    this.givenSizes.value = new Map(this.givenSizes.value).set(name, value);
  }

  /** Learns the kernel's sizes, and then checks it with them. */
  async settle(signal?: AbortSignal): Promise<void> {
    const check = await send("POST api/kernel/check", { body: this.form.peek(), signal });
    const hasParsed = check.arrays.length > 0 || check.sizes.length > 0;
    if (hasParsed && check.sizes.join() !== this.sizeNames.peek().join()) {
      this.sizeNames.value = check.sizes;
      return this.settle(signal);
    }
    this.check.value = check;
    this.error.value = "";
  }

  fail(error: unknown): void {
    const { error: text, mistakes = [] } = failureOf(error);
    if (mistakes.length) this.check.value = { sizes: [], arrays: [], ...this.check.value, mistakes };
    else this.error.value = text;
  }

  /** Checks after each pause in the typing, until the function that it returns is called. */
  watch(): () => void {
    return effect(() => {
      const { domain, instructions } = this.form.value;
      if (!domain && !instructions) return undefined;
      const request = new AbortController();
      const timer = setTimeout(() => {
        this.settle(request.signal).catch((error: unknown) => {
          if (!request.signal.aborted) this.fail(error);
        });
      }, 300);
      return () => {
        clearTimeout(timer);
        request.abort();
      };
    });
  }
}
