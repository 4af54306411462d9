import { expect, test } from "@playwright/test";
import type { Variant } from "../src/api";
import { formatBytes, formatFlops, formatSeconds } from "../src/format";
import { layOut, pitch } from "../src/tree/layout";

function treeOf(count: number, parentOf: (id: number) => number): Variant[] {
  const blank = { steps: [], steps_dropped: 0, knobs: "", proposer: "", name: "", results: [] };
  return Array.from({ length: count }, (_, index) => ({
    ...blank,
    id: index + 1,
    parent: index ? parentOf(index + 1) : null,
    hidden: false,
    deleted: false,
  }));
}

const shapes = {
  "one chain": (id: number) => id - 1,
  "one fan": () => 1,
  "fans and chains": (id: number) => (id % 7 ? 1 + ((id * 7919) % Math.ceil(id / 40)) : id - 1),
};

for (const [name, parentOf] of Object.entries(shapes)) {
  test(`no cards overlap in ${name} of 2,000, and each lies below its parent`, () => {
    const nodes = [...layOut(treeOf(2000, parentOf), () => false).values()].sort(
      (a, b) => a.y - b.y || a.x - b.x,
    );
    expect(nodes).toHaveLength(2000);
    const isCrowded = nodes.some(
      (node, at) => node.y === nodes[at - 1]?.y && node.x - (nodes[at - 1]?.x ?? 0) < pitch.x - 1,
    );
    expect(isCrowded).toBe(false);
    expect(nodes.filter(({ y, parent }) => parent && y <= parent.y)).toHaveLength(0);
  });
}

test("a fold leaves one edge with the variants that it passes", () => {
  const nodes = layOut(treeOf(5, shapes["one chain"]), ({ id }) => id === 2 || id === 3);
  expect([...nodes.keys()]).toEqual([1, 4, 5]);
  expect(nodes.get(4)?.parent?.variant.id).toBe(1);
  expect(nodes.get(4)?.folded.map(({ id }) => id)).toEqual([2, 3]);
});

test("a figure that rounds up takes the next unit", () => {
  expect([0.0009996, 0.0123, 2e-9].map(formatSeconds)).toEqual(["1.00 ms", "12.3 ms", "2 ns"]);
  expect([formatFlops(999.7e9), formatBytes(1024), formatBytes(0)]).toEqual([
    "1.00 TFLOP/s",
    "1.00 KiB",
    "0 B",
  ]);
});
