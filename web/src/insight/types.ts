// What src/insight/json.cpp writes. docs/statistics.md explains each figure.

/** A count for one call of the kernel. If it is not exact, it was estimated from samples or made-up data. */
export interface Count {
  value: number;
  is_exact: boolean;
}

// Statistics

export interface Statistics {
  target: string;
  is_gpu: boolean;
  /** Of the kernel as it is written, and so the same for all its variants. */
  work: { operations: Count; bytes: Count };
  /** The floating-point operations that this variant carries out. A multiply-add is two. */
  flops: Count;
  /** The most frequent first. Each lane of a vector counts. */
  operations: { name: string; type: string; count: Count }[];
  /** The slowest first. */
  levels: LevelTraffic[];
  arrays: ArrayTraffic[];
  /** Empty on a CPU. */
  kernels: KernelStatistics[];
  roofline: RooflinePoint;
  /** What could not be found out, and why. */
  notes: string[];
}

/** On a CPU, an array's level is the smallest that could hold all of it, and "global" is what lies beyond L2. */
export type Level = "global" | "l2" | "l1" | "shared" | "registers";

/** In bytes, as the code asks for them. */
export interface LevelTraffic {
  level: Level;
  read: Count;
  written: Count;
}

export interface ArrayTraffic extends LevelTraffic {
  name: string;
  /** Its size. */
  bytes: number;
}

export interface KernelStatistics {
  name: string;
  launches: Count;
  /** Of one launch. */
  blocks: Count;
  threads: number;
  shared_bytes: number;
  /** For one block: those that hold the block or some of its warps, and waits for a signal (mbarrier). */
  barriers: Count;
  signal_waits: Count;
  /** For one thread, from ptxas. Both are null without NVRTC, and for HIP and OpenCL. */
  registers: number | null;
  spilled_bytes: number | null;
  occupancy: Occupancy;
  /** Averages over the ordinary and cp.async accesses of global memory. Null if there are none. */
  load_sectors: number | null;
  store_sectors: number | null;
  /** The passes of shared memory that conflicts add, as a share of all its passes. Null if there are none. */
  conflict_share: number | null;
}

export type Resource = "threads" | "registers" | "shared memory" | "blocks";

export interface Occupancy {
  /** That one multiprocessor can hold. */
  blocks: number;
  warps: number;
  most_warps: number;
  /** How many blocks each resource has room for. */
  limits: { resource: Resource; blocks: number }[];
  /** The blocks of a launch, over those that the whole device can hold. */
  waves: number;
}

export interface RooflinePoint {
  /** The lesser of the kernel's and the variant's. */
  operations: number;
  /** Those for each byte of arguments and workspace that this variant asks for. */
  intensity: number;
  /** The same if each argument moved once. */
  best_intensity: number;
  uses_tensor_cores: boolean;
  /** Null for a CPU that was not measured, and for OpenCL. */
  ceilings: Ceilings | null;
}

export interface Ceilings {
  flops: Ceiling;
  bytes_per_second: Ceiling;
  tensor_flops: Ceiling | null;
}

export interface Ceiling {
  value: number;
  /** The card whose data sheet gives it, or "" if it was measured here. */
  data_sheet: string;
}

// Access patterns

export interface AccessPatterns {
  /** In the order of the code. One place of the loop tree may have several: a whole tile's and the edge's. */
  accesses: AccessPattern[];
}

export interface AccessPattern {
  kind: "read" | "write";
  name: string;
  /** "" if the access is in a condition, a bound or a named value. */
  statement: string;
  /** Of the generated source, from 1. */
  lines: number[];
  /** "a[i,k]". */
  text: string;
  level: Level;
  instruction: "plain" | "atomic" | "cp.async" | "tma" | "ldmatrix" | "mma" | "wgmma" | "prefetch";
  /** What the lanes are. "box" is one lane for each row that the hardware moves, and "none" has no lanes. */
  across: "warp" | "vector" | "iterations" | "box" | "none";
  /** For "iterations". */
  loop: string;
  element_bytes: number;
  shape: number[];
  /** How often a thread or vector makes it, in all. */
  count: Count;
  /** The request that is shown. Lanes that take no part are left out. */
  lanes: Lane[];
  /** Of the warp or vector. */
  lane_count: number;
  /** Where that request is made: "block 0, warp 0, k0 = 0". */
  instance: string;
  /** In elements, from one lane to the next. Null if it varies. */
  stride: number | null;
  /** Global memory: the 32-byte sectors of a GPU, or the 64-byte lines of a CPU. */
  sectors: Sectors | null;
  banks: Banks | null;
  depends_on_data: boolean;
  verdict: "good" | "fair" | "poor" | "neutral";
  /** A few words, and a sentence or two. */
  summary: string;
  explanation: string;
}

export interface Lane {
  lane: number;
  /** Of its first element. */
  subscripts: number[];
  /** In bytes, from the start of the array, or of shared memory. */
  address: number;
  bytes: number;
}

export interface Sectors {
  bytes: number;
  touched: number;
  /** That would hold the same bytes. */
  fewest: number;
}

export interface Banks {
  /** The passes (wavefronts) that the request takes, and would take without conflicts. */
  passes: number;
  fewest: number;
  /** The most words that one bank has to serve to lanes that go together. */
  ways: number;
  /** How many consecutive lanes go together. */
  group: number;
}

// Nsight Compute

export interface Profile {
  device: string;
  /** In the order of their first launches. */
  kernels: KernelProfile[];
}

export interface KernelProfile {
  name: string;
  /** That were profiled. Times and counts are averages over them. */
  launches: number;
  /** Those that this card and this version of Nsight Compute have. */
  counters: Counter[];
}

export interface Counter {
  /** "achieved_occupancy". */
  key: string;
  label: string;
  unit: "share" | "seconds" | "bytes/s" | "ratio" | "count";
  /** A share is from 0 to 1. */
  value: number;
  /** By the statistics, where they have the same figure. */
  predicted: number | null;
}
