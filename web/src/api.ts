// The workbench's HTTP API, as types. src/server/ implements it, and docs/http-api.md introduces it.
//
// The page is served at /TOKEN/, so relative addresses ("api/changes") carry the token by themselves.
// Bodies are JSON. Any status but 200 comes with a Failure. All strings are plain text, never markup.
import type { AccessPatterns, Profile, Statistics } from "./insight/types";

/** Of a variant, a setting or a run. The root variant, the kernel as it is written, is 1. */
export type Id = number;

/** By method and address. `query` goes into the address, and `body` is sent as application/json. */
export interface Routes {
  /** What does not change while the server runs. */
  "GET api/catalog": { reply: Catalog };
  /**
   * Without a query: everything, at once. With `after`, the last reply's `revision`: waits up to 20 s for
   * something to change, and gives only that. Every POST below also shows here, as do other processes' writes.
   */
  "GET api/changes": { query: { after?: number }; reply: Changes };

  /** Parses a form and opens nothing, so it suits every keystroke. Mistakes are a 200 too. */
  "POST api/kernel/check": { body: KernelForm; reply: KernelCheck };
  /** Opens the kernel's study, which is made if need be. Other sizes or another target keep the tree. */
  "POST api/kernel": { body: KernelForm; reply: Changes };

  /** Quick: it builds and runs nothing. It also moves the variant to the front of the queue for timing. */
  "GET api/variants/:id": { reply: VariantView };
  /** With a Place, all that applies there. With no query, the few steps worth trying next anywhere. */
  "GET api/variants/:id/offers": { query: Partial<Place>; reply: { offers: Offer[] } };
  /** Adds a node for each step, one below another, or none if one is refused (422, with `refusal`). */
  "POST api/variants/:id/steps": { body: { steps: string }; reply: Added };
  /** As `steps`, but adds nothing, for text that is still being typed. */
  "POST api/variants/:id/check": { body: { steps: string }; reply: { refusal: Refusal | null } };
  /** Adds the recipe's steps as a chain. Recipes start from the kernel, so the chain hangs from the root. */
  "POST api/auto": { body: Empty; reply: Added };
  /** `deleted` covers all below the variant; `deleted: false` undoes just that deletion. */
  "POST api/variants/:id": { body: { name?: string; hidden?: boolean; deleted?: boolean }; reply: Empty };

  /** These three take from 0.1 s to many seconds the first time, and are then remembered. */
  "GET api/variants/:id/statistics": { reply: Statistics };
  "GET api/variants/:id/accesses": { reply: AccessPatterns };
  /** Runs Nsight Compute, if `Bench.can_profile`. The result is kept, and comes back in VariantView. */
  "POST api/variants/:id/profile": { body: Empty; reply: Profile };

  /** A file with its name in Content-Disposition, so a plain link downloads it. */
  "GET api/variants/:id/export": { query: { as: "source" | "schedule" | "python" }; reply: string };

  /** "Measure again": times these variants here, or else all that are neither hidden nor deleted. */
  "POST api/measure": { body: { variants?: Id[] }; reply: Empty };
  /** Empties the queue. */
  "POST api/measure/stop": { body: Empty; reply: Empty };

  /** 409 if it runs already. While it runs, nothing else is timed, and new variants wait. */
  "POST api/tuner/start": { body: TunerRequest; reply: Empty };
  "POST api/tuner/stop": { body: Empty; reply: Empty };
}

export type Empty = Record<string, never>;

export interface Failure {
  error: string;
  mistakes?: Mistake[];
  refusal?: Refusal;
}

// Kernels

export interface Catalog {
  version: string;
  examples: { title: string; summary: string; form: KernelForm }[];
  /** The default comes first. One that does not run here is shown, and checked in the simulator. */
  targets: { name: string; description: string; runs_here: boolean }[];
  /** For completion and help while steps are typed. */
  steps: { name: string; usage: string; summary: string }[];
  /** The model that the command line named, if any. The key never leaves the server's environment. */
  model: { name: string; endpoint: string; has_key: boolean };
}

export interface KernelForm {
  /** An identifier. */
  name: string;
  /** One set a line, without the word `domain`. Lines that start with `assume` may stand here too. */
  domain: string;
  /** A whole .tw file may stand here, with `domain` and `types` empty. */
  instructions: string;
  /** One declaration a line, without the word `arg`: "a, b: bf16". */
  types: string;
  /** Sizes and scalars: "m=1024, n=1024". */
  sizes: string;
  /** As --target spells it; "" for the default. */
  target: string;
  precision: "default" | "split" | "tf32";
}

export interface Mistake {
  field: keyof KernelForm;
  /** Within the field, from 1, in UTF-16 units. Both are 0 if it is about the whole field. */
  line: number;
  column: number;
  message: string;
  is_warning: boolean;
}

export interface KernelCheck {
  /** It can be opened if all are warnings. */
  mistakes: Mistake[];
  /** Every name that `sizes` has to give, once the kernel parses. */
  sizes: string[];
  /** With their inferred types and shapes. */
  arrays: { name: string; type: string; shape: string[]; is_output: boolean }[];
}

// The tree

export interface Changes {
  revision: number;
  /** Forget all variants first: this is the first reply, or a kernel was opened, or the server is new. */
  is_whole: boolean;
  /** Null until a kernel is opened. It is small, and always complete. */
  bench: Bench | null;
  /** Those that are new or changed, each complete, parents first. */
  variants: Variant[];
}

export interface Bench {
  study_file: string;
  /** The .tw file. */
  kernel_text: string;
  form: KernelForm;
  /** All that the study has. `setting` is this machine with the form's sizes and target. */
  settings: Setting[];
  setting: Id;
  /** The variant that --schedule named, to be selected first. */
  start: Id;
  /** "runs": checked and timed. "simulated": checked at small sizes, with no time. `note` says why. */
  mode: "runs" | "simulated";
  /** Also says why timing has failed, if it has. Otherwise "". */
  note: string;
  can_profile: boolean;
  /** Variants in the workers' hands, and those that wait for them. */
  measuring: Id[];
  waiting: Id[];
  /** The last run that this server started. */
  tuner: Tuner | null;
}

export interface Setting {
  id: Id;
  device: string;
  target: string;
  /** 0 on a GPU. */
  threads: number;
  sizes: string;
  precision: string;
  /** The library that computes the same, once it has been timed. */
  peer: { name: string; seconds: number } | null;
  /** Empty if there is one, or none has been looked for yet. */
  why_no_peer: string;
}

export interface Variant {
  id: Id;
  parent: Id | null;
  /** The edge from its parent: the steps that it adds, and how many of the parent's it lacks. */
  steps: string[];
  steps_dropped: number;
  /** If the tuner turned a recipe's knobs, a shorter label for the edge: "rows=8, depth=256". Else "". */
  knobs: string;
  /** "kernel", "user", "recipe", "search", "model:NAME", ... */
  proposer: string;
  name: string;
  hidden: boolean;
  deleted: boolean;
  /** The last trial in each setting in which it has one. */
  results: Result[];
}

export type Outcome =
  | "right"
  | "refused"
  | "unfit"
  | "spills"
  | "duplicate"
  | "wrong"
  | "crashed"
  | "timed_out"
  | "out_of_memory";

export interface Result {
  setting: Id;
  outcome: Outcome;
  /** Unless it is right. */
  reason: string;
  /** Null unless it is right and was timed. The other three are also null where they are not known. */
  seconds: number | null;
  flops: number | null;
  /** Of the roofline's bound. It can pass 1 if the arrays stay in the caches. */
  share_of_peak: number | null;
  /** Above 1 is faster than the peer. */
  peer_ratio: number | null;
  /** The tuner's run that made the trial. */
  run: Id | null;
}

// One variant

/** A loop, or an access to an array. */
export interface Place {
  kind: "loop" | "read" | "write";
  /** Of the loop or the array. */
  name: string;
  /** The statement that makes the access, or the first inside the loop. "" if it is not known. */
  statement: string;
}

export interface Span extends Place {
  /** Offsets into the text, in UTF-16 units. Spans are in order and never overlap. */
  from: number;
  to: number;
}

export interface Listing {
  language: "tree" | "c" | "cuda" | "hip" | "opencl";
  text: string;
  spans: Span[];
  /** Where the kernel itself starts, after headers and helpers. From 1. */
  first_line: number;
}

export interface VariantView {
  id: Id;
  /** As a .sched file. */
  schedule: string;
  /** Null if its steps are refused at these sizes, or if it is a model's own source. */
  tree: Listing | null;
  /** Null if its steps are refused, or it does not fit the machine. More steps may mend the latter. */
  source: Listing | null;
  /** Why one of them is null. Otherwise "". */
  problem: string;
  /** What the recipe says of its last step, if a recipe wrote it. */
  comment: string;
  profile: Profile | null;
}

export interface Added {
  /** From the first step to the last. A node that was there already is used again. */
  variants: Variant[];
  /** Of the last, so that one request takes a click to its source. */
  view: VariantView;
}

export interface Refusal {
  step: string;
  /** Of the step within the text that was sent, from 1; 0 if there is no place. */
  line: number;
  column: number;
  reason: string;
  /** May be "". */
  remedy: string;
}

/** One kind of step. Offers come best first, and those with no legal choice last. */
export interface Offer {
  /** In plain words: "Cut into tiles". */
  title: string;
  explanation: string;
  /** Best first, and the refused ones last. Never empty. */
  choices: Choice[];
}

export interface Choice {
  /** Short, for a button: "64", "outside k". */
  label: string;
  /** To be sent as they are. A few choices have several lines. */
  steps: string;
  /** If not "", this one is recommended, and this says why. */
  advice: string;
  refusal: Refusal | null;
}

// The tuner

export interface TunerRequest {
  /** From the root, "search" starts with the recipe. */
  start: Id;
  /** In seconds. */
  budget: number;
  /** The last three need a model. */
  strategy: "search" | "random" | "meta" | "plain" | "cot";
  model?: { name: string; endpoint: string };
}

export interface Tuner {
  stage: "starting" | "searching" | "finals" | "finished" | "stopped" | "failed";
  request: TunerRequest;
  seconds: number;
  trials: number;
  model_calls: number;
  /** Each trial of this run that was right, for the plot: when it ended, and the variant's time. */
  points: { at: number; variant: Id; seconds: number }[];
  /** The best so far, and in the end the winner, with its gain over the recipe. */
  best: Id | null;
  speedup: number;
  /** Why it failed, or its warnings. */
  messages: string[];
}
