// The types that the modules' JSDoc shares. openapi.yaml describes the daemon's documents in full.

type Json = null | boolean | number | string | Json[] | JsonObject;
type JsonObject = { [key: string]: Json };

type JobFile = { name: string; bytes: number };
type Remark = { code: string; detail: string };

/** A job as a list gives it. */
type JobSummary = {
  id: number;
  kind: string;
  name: string | null;
  user: string;
  state: string;
  progress: number;
  attempts: number;
  submitted_at: string;
  device: { name: string | null } | null;
  warnings: Remark[];
  error: Remark | null;
  waiting: Remark | null;
  interim: JsonObject | null;
  files: JobFile[];
  /** Null, like `bytes`, for another user's job. */
  pinned: boolean | null;
  bytes: number | null;
  swept: JsonObject | null;
  parent: number | null;
  children: { count: number; done: number; failed: number; cancelled: number } | null;
  slurm: { id: string; node: string | null } | null;
  timings: Record<string, number> | null;
  work: { unit: string; per_second: number | string | null } | null;
};

type Job = JobSummary & { submitted: JsonObject | null; spec: JsonObject; result: JsonObject | null };

/** The part of JSON Schema that /v1/kinds uses. */
type Schema = {
  type?: string | string[];
  format?: string;
  description?: string;
  default?: Json;
  enum?: string[];
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | false;
  maxProperties?: number;
};

type Sequel = {
  title: string;
  file: string;
  kind: string;
  key: string;
  unless: string | null;
  drops: string[];
  copies: string[];
  barred_by: string | null;
};

type Kind = {
  kind: string;
  description: string;
  schema: Schema & { properties: Record<string, Schema> };
  result: Schema;
  files: { name: string; media_type: string; description: string }[];
  examples: { title: string; spec: JsonObject }[];
  sequels: Sequel[];
};

type Device = {
  backend: string;
  name: string | null;
  index: number;
  state: string;
  healthy: boolean;
  reason: string | null;
  restarts: number;
  streams: number;
  streams_busy: number;
  utilization: number | null;
  memory_total: number;
  memory_used: number | null;
  memory_limit: number;
  memory_reserved: number;
  temperature_c: number | null;
  power_w: number | null;
};

type Status = {
  version: string;
  uptime_s: number;
  state: string;
  jobs: Record<string, number>;
  users: { user: string; running: number; queued: number }[];
  recent: { seconds: number; jobs_ended: number };
  devices: Device[];
  no_gpu: string | null;
  storage: string | null;
};

type Usage = { user: string; jobs: number; device_seconds: number; disk_bytes: number };

type Caller = { user: string; admin: boolean };

/** What an element may hold. Null, undefined and false are left out. */
type Content = Node | string | null | undefined | false | Content[];

/** A page draws in `main` until `signal` is aborted. `subject` is the second part of its address. */
type Visit = { main: HTMLElement; signal: AbortSignal; subject: string };

/** What a form holds for one value: nothing, or one of these. */
type Typed = {
  /** As an example or a job gave it, and not yet edited. */
  value?: Json;
  text?: string;
  /** Only its name outlasts a reload. */
  file?: File | string;
  /** The keys of an object. */
  entries?: [string, Typed][];
};

type Control = {
  input: HTMLElement;
  /** The input, and whatever goes with it. */
  nodes: Node[];
  get(): Typed;
  set(typed: Typed): void;
};

/** Shows one of a job's files. */
type View = (file: { blob: Blob; name: string }, signal: AbortSignal) => Promise<Content>;

/** What a picture says of itself: see "Pictures" in docs/dashboard.md. */
type Legend = {
  quantity: string;
  range: [number, number];
  last_shade: number;
  foreground?: [number, number, number, number];
};

/** Chart.js, of which the build takes no declarations. */
// biome-ignore lint/suspicious/noExplicitAny: it is not typed here
type ChartJs = any;
declare const Chart: ChartJs;
