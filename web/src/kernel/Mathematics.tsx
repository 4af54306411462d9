import { commands } from "../commands";
import { CommandButton } from "../controls/Command";
import { reading, useEditor } from "../editor/useEditor";

/** The kernel, which no step changes. */
export function Mathematics({ text }: { text: string }) {
  const { ref } = useEditor(text.trimEnd(), () => reading("kernel", "Mathematics"));
  return (
    <section class="mathematics" aria-label="Kernel">
      <header class="bar">
        <h2>Kernel</h2>
        <span class="muted grow clipped">Every variant computes this.</span>
        <CommandButton command={commands().editKernel} look="quiet" />
      </header>
      <div ref={ref} class="scrolls" />
    </section>
  );
}
