import * as z from "zod/mini"

/** The number of a frame in the journal's text file. */
const textRef = z.int().check(z.nonnegative())

/** `n` counts a journal's records from 0, so that gaps show. `t` is the process's monotonic clock, in milliseconds. */
function line<Type extends string, Shape extends z.core.$ZodShape>(type: Type, fields: Shape) {
  return z.object({ n: z.int().check(z.nonnegative()), t: z.number(), type: z.literal(type), ...fields })
}

export const purpose = z.enum(["step", "title", "compaction", "generate"])

/** `at` is wall time, `model` is `provider/id`, and `wire` is the name expected in the request, if it is known. */
const identity = { at: z.number(), purpose, agent: z.string(), model: z.string(), wire: z.nullable(z.string()) }

/** The host's own prices for a model, in dollars for a million tokens. */
export const price = z.object({ input: z.number(), output: z.number(), read: z.number(), write: z.number() })

/** `reasoning` is that part of `output`. */
export const usage = z.extend(price, { reasoning: z.optional(z.number()) })

export const host = z.object({ line: z.enum(["v1", "v2"]), version: z.string(), binary: z.string() })

const header = line("open", {
  format: z.int(),
  writer: z.enum(["injector", "observer", "notes"]),
  process: z.string(),
  at: z.number(),
  session: z.string(),
  parent: z.optional(z.string()),
  worktree: z.string(),
  host,
  /** Tells one store of the host's sessions from another on the same machine. */
  store: z.optional(z.string()),
  plugin: z.string(),
  /** The number of the next record, if the journal was deleted under its writer and begun again. */
  next: z.optional(z.int()),
})

const speaker = z.enum(["user", "assistant", "tool", "system"])

/** A delimited block that the conversation itself holds, whose words hold it, and in which stored message. */
export const echo = z.object({
  digest: z.string(),
  role: speaker,
  message: z.optional(z.string()),
})

/** The text that a hook's `quotes` names: the stretches of its messages from a first delimiter to a last. */
export const quotes = z.array(z.object({ role: speaker, message: z.string(), text: z.string() }))

/** Why all that was due was compiled into a new opening. */
export const foldCause = z.enum([
  "start",
  "compaction",
  "model",
  "thread",
  "edited",
  "withdrawn",
  "budget",
  "cut",
  "setting",
  "unannounced",
  "no_anchor",
  "dropped",
])

/** How a session came upon a path. `start`: OpenCode was started there. `prompt`: the user named it. */
export const touch = z.enum(["start", "prompt", "read", "written", "hint"])

/** `failed` and `slow` are said of git. `elsewhere`: in another repository. */
export const unseenCause = z.enum(["slow", "failed", "too_many", "elsewhere", "background"])

/** The text that a write's `versions` names. A rule that is not in our blocks has `samples`, by which a request shows it. */
export const versions = z.record(z.string(), z.object({ digest: z.string(), samples: z.optional(z.array(z.string())) }))

/** What one rule's checks made of a change. A breach's id is a digest of the rule, the file and the line's text. */
export const checkResult = z.object({
  item: z.string(),
  required: z.optional(z.literal(true)),
  /** Absent for a change that was judged. `revisited`: only what became of earlier breaches. `refused`: a command. */
  kind: z.optional(z.enum(["unchecked", "revisited", "refused"])),
  allowed: z.optional(z.int()),
  breaches: z.optional(z.array(z.object({ id: z.string(), line: z.int() }))),
  /** The ids of matching lines that are gone: by the call's mending, or in any other way. Some may never have been breaches. */
  mended: z.optional(z.array(z.string())),
  dropped: z.optional(z.array(z.string())),
})

/** Threads go by number, since their names are the conversation's text. `absent` counts the turns left out. */
export const filter = {
  active: z.nullable(z.int()),
  absent: z.int(),
  /** Why the whole history went: the turn has no thread, or the history is near the size that is compacted. */
  whole: z.optional(z.enum(["unassigned", "crowded"])),
}

const threadRecords = [
  line("thread", { thread: z.int(), name: textRef }),
  /** The thread of the turn that `message` begins, with the start of its prompt's digest. */
  line("turn", { message: z.string(), digest: z.string(), thread: z.nullable(z.int()) }),
  /** The user chose the next turn's thread. */
  line("pin", { thread: z.int() }),
  /** The threads' messages that a compaction was about to drop. */
  line("archive", { text: textRef }),
  /** `session` is the one that it was asked in, if any. `tokens` is an estimate for its prompt. */
  line("router", {
    at: z.number(),
    duration: z.number(),
    model: z.string(),
    session: z.optional(z.string()),
    outcome: z.enum(["routed", "unsure", "slow", "failed"]),
    tokens: z.number(),
  }),
] as const

const injectorRecords = [
  line("dispatch", {
    ...identity,
    bundle: textRef,
    refused: z.optional(z.string()),
    fold: z.optional(foldCause),
    /** Only under threads. `tokens` is an estimate for the absent turns, and `samples`, before format 3 `marks`, is of their text. */
    threads: z.optional(
      z.object({ ...filter, tokens: z.number(), samples: z.optional(textRef), marks: z.optional(textRef) }),
    ),
  }),
  /** The required rules as they stand, with the project's pins and sources, for a restarted host that finds them broken. */
  line("rules", { text: textRef }),
  /** Format 1 only, as is the next: the conversation's echoes from now on. The reader moves both to the `hook`. */
  line("echoes", { echoes: z.array(echo) }),
  /** How many blocks the user's and assistant's text held at the hook of the latest dispatch. Absent when none. */
  line("quoted", { count: z.int() }),
  /** Here, and in `due`, `hold`, `write`, `check` and `breach`, each file's name is made empty when the session's text is pruned. */
  line("paths", { paths: z.array(z.string()), how: z.optional(touch), retired: z.optional(z.literal(true)) }),
  /** A turn began, or the history was compacted, with this message. It tells how old the `paths` before it are. */
  line("boundary", { message: z.string(), kind: z.enum(["prompt", "summary"]) }),
  /** These path rules are new in the latest dispatch, for the sake of this file or folder. */
  line("due", { items: z.array(z.string()), how: touch, files: z.array(z.string()) }),
  /** A tool call was held, since the step that made it lacked these items for these files. */
  line("hold", { at: z.number(), tool: z.string(), files: z.array(z.string()), items: z.array(z.string()) }),
  /** The tools of the latest step changed these files. `items` are the path rules that were due, beside those always on. */
  line("write", {
    files: z.array(z.string()),
    items: z.array(z.string()),
    required: z.array(z.string()),
    /** The rest came with format 3. Before it a write was predicted from the tool call, and not seen on the disk. */
    at: z.optional(z.number()),
    /** Of each file's new bytes. They go with the names. */
    digests: z.optional(z.array(z.string())),
    /** Optional rules that were not made due, since the files were so many. */
    hints: z.optional(z.array(z.string())),
    /** The rules for these files that were left to the host. */
    byHost: z.optional(z.array(z.string())),
    versions: z.optional(textRef),
    /** Another session's tools may have made the change. */
    shared: z.optional(z.literal(true)),
  }),
  /** The tools of the latest step may have changed files that no `write` names. */
  line("unseen", { cause: unseenCause }),
  /** These results hold for each of these files. A breach is of the `branch` that was checked out. */
  line("check", {
    at: z.number(),
    files: z.array(z.string()),
    results: z.array(checkResult),
    branch: z.optional(z.nullable(z.string())),
  }),
  /** The text of an addition that tells the model of a late write or a breach, for a restarted host that must send it again. */
  line("review", { item: z.string(), turn: z.string(), text: textRef }),
  /** The agent has read the file of an item that it was only referred to. */
  line("opened", { item: z.string() }),
  /** A contract binds the session from now on. `child` is the session it was delegated to: this one, or one above. It is empty once the `message` that named the contract is undone. */
  line("contract", { name: z.string(), child: z.string(), message: z.optional(z.string()) }),
  /** A tool call outside the contract was stopped. */
  line("stopped", {}),
  /** What changed outside the contract while the child ran, and who else ran. Format 1 had some files under `doubtful`. */
  line("breach", {
    files: z.array(z.string()),
    others: z.optional(z.array(z.string())),
    doubtful: z.optional(z.array(z.string())),
    unchecked: z.boolean(),
  }),
  /** The child's return reached its parent. `missing` names the contract's sections that it lacked. */
  line("return", { missing: z.array(z.string()), characters: z.int(), long: z.boolean() }),
] as const

const note = line("note", {
  at: z.number(),
  kind: z.enum(["note", "hypothesis", "decision"]),
  thread: z.optional(z.int()),
  /** The message that began the turn in which it was written. Absent for one that was handed to this task. */
  turn: z.optional(z.string()),
  text: textRef,
})

/** Takes back the notes so far with this id, or of this turn. */
const forget = line("forget", { at: z.number(), note: z.optional(z.string()), turn: z.optional(z.string()) })

const observerRecords = [
  line("prompt", { text: textRef }),
  line("hook", {
    ...identity,
    system: textRef,
    /** The blocks that the host's own store holds in this call's messages, and those in its instruction files. */
    echoes: z.optional(z.array(echo)),
    /** What the messages held of blocks after every plugin's edits. Absent when nothing. */
    quotes: z.optional(textRef),
    /** In place of `quotes`, where only this is known: how many blocks the user's and assistant's text held. */
    quoted: z.optional(z.int()),
  }),
  line("request", {
    /** The `n` of its hook record; null when the observer could not tell. */
    hook: z.nullable(z.int()),
    /** The end of the URL's path, or `websocket`. */
    route: z.string(),
    body: textRef,
    encoding: z.optional(z.string()),
    /** The body came in a gateway's envelope, which may hold keys. Only the request within it is kept. */
    unwrapped: z.optional(z.literal(true)),
    /** Another plugin's code lay between the observer and the network. */
    wrapped: z.optional(z.literal(true)),
  }),
  /** `of` is the `n` of the request. `id` is the provider's name for a WebSocket response. */
  line("answer", { of: z.int(), status: z.int(), id: z.optional(z.string()) }),
  /** The answer to that request began with an error, though its status was good. */
  line("error", { of: z.int() }),
  /** `of` is the `n` of a request without an answer, or of a hook without a request. Null: an abort before the hook. */
  line("unsent", { of: z.nullable(z.int()) }),
  /** The provider's count for the step that ended at wall time `at`. */
  line("usage", { at: z.number(), ...usage.shape, cost: z.optional(z.number()), of: z.optional(purpose) }),
  /** For the calls of this process from now on. */
  line("price", { model: z.string(), ...price.shape }),
  line("child", { session: z.string() }),
] as const

export const record = z.discriminatedUnion("type", [
  header,
  ...injectorRecords,
  ...threadRecords,
  ...observerRecords,
  note,
  forget,
])

const block = {
  block: z.string(),
  /** The compiler's estimate for the whole block. */
  tokens: z.number(),
  /** Where each item lies in `block`, label included. */
  items: z.array(
    z.object({ name: z.string(), form: z.string(), start: z.int(), end: z.int(), tokens: z.optional(z.number()) }),
  ),
}

/** At the end of the user's message or of the last tool result, or in a user or a system message after that result. */
const place = z.enum(["prompt", "result", "message", "system"])

/** The stored message that a supplement follows. */
export const anchor = z.object({
  message: z.string(),
  place,
  /** Strings by which a request shows that message, the surest first: a tool call's id, and a sample of its text. */
  signs: z.array(z.string()),
})

/** The text that a dispatch's `bundle` names. Its own `block` is the opening: empty when there is none, or on a refusal. */
export const bundle = z.object({
  ...block,
  supplements: z.optional(z.array(z.object({ ...block, anchor }))),
  /** What the plan rests on. `summary` is the id of the latest compaction's message, and `thread` names what is left out. */
  basis: z.optional(
    z.object({
      model: z.string(),
      summary: z.string(),
      thread: z.string(),
      window: z.number(),
      hostLoaded: z.array(z.string()),
      afterResult: z.optional(place),
    }),
  ),
  /** The items that are due and go by path. The others apply to any file. */
  byPath: z.optional(z.array(z.string())),
  /** The rules that hints have brought since the last fold. */
  hinted: z.optional(z.array(z.string())),
  /** The items that are no rules: notes, threads' ledgers and contracts' texts. */
  additions: z.optional(z.array(z.string())),
  budget: z.number(),
  blocking: z.array(z.string()),
  /** On a refusal: each file and line at fault, and what is wrong there. */
  stops: z.optional(z.array(z.string())),
  trace: z.array(
    z.object({
      id: z.string(),
      decision: z.enum(["admitted", "rejected"]),
      reason: z.string(),
      detail: z.nullable(z.string()),
      /** The code of the gate that `detail` puts into words. */
      gate: z.optional(z.string()),
      cost: z.number(),
    }),
  ),
})
