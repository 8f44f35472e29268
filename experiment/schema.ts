import * as z from "zod"
import { withoutFolders } from "../workspace/text.ts"

export const SCRIPTED = "scripted"
export const CONTROL = "control"
export const MODEL = /^(scripted|[^/\s]+\/\S+)$/
export const MODEL_FORM = `provider/id, as \`opencode models\` lists them, or ${SCRIPTED}`

const CONTEXTS = [
  "none",
  "pooled",
  "pooled-with-labels",
  "greedy",
  "compiled",
  "oracle",
  "project",
  "project-and-branch",
  "project-branch-and-task",
  "scoped-with-transfer",
] as const

// The file is read with YAML's failsafe schema, so every scalar arrives as text and `1.10` stays as it was written.
const text = z.string("needs a text").refine((value) => value.trim() !== "", "is empty")
const name = z
  .string("needs a name")
  .trim()
  .regex(/^.{1,100}$/u, "needs one line of at most 100 characters")
const flag = z.stringbool("needs true or false")
const inside = text
  .transform((path) => path.replaceAll("\\", "/").replace(/^\.\//, ""))
  .refine((path) => !/^(\/|\w:)|(^|\/)\.\.(\/|$)/.test(path), "needs a path inside the repository")

function whole(least: number, most: number) {
  const message = `needs a whole number from ${least} to ${most}`
  const number = z.number().min(least, message).max(most, message)
  return z.string(message).regex(/^\d+$/, message).transform(Number).pipe(number)
}

/** One of a few words, in any letter case. */
function choice<const Word extends string>(words: readonly Word[]) {
  const message = `needs one of ${words.join(", ")}`
  return z.string(message).toLowerCase().pipe(z.enum(words, message))
}

/** One value stands for a list of one, and a missing key for an empty list. */
function list<Entry extends z.ZodType>(entry: Entry, least = 0, message = "needs at least one entry") {
  const wrapped = (value: unknown): unknown => (value === undefined || value === "" ? [] : [value].flat())
  return z.preprocess(wrapped, z.array(entry).min(least, message))
}

function table<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape).join(", ")
  return z.strictObject(shape, {
    error: ({ code }) =>
      `${code === "unrecognized_keys" ? "is not one of the keys" : "needs lines with the keys"} ${keys}`,
  })
}

const exactlyOne = (keys: string[]) =>
  z.refine(
    (value) => keys.filter((key) => (value as Record<string, unknown>)[key] !== undefined).length === 1,
    `needs exactly one of ${keys.join(", ")}`,
  )

const check = table({
  name: name.optional(),
  tool: text.optional(),
  command: text.optional(),
  changed: inside.optional(),
  file: inside.optional(),
  reply: text.optional(),
  run: text.optional(),
  follows: text.optional(),
  contains: text.optional(),
  status: whole(0, 255).optional(),
  not: flag.default(false),
})
  .check(exactlyOne(["tool", "command", "changed", "file", "reply", "run", "follows"]))
  .refine((each) => !each.contains || each.tool || each.file, "takes `contains` only with `tool` or `file`")
  .refine((each) => each.status === undefined || each.run, "takes `status` only with `run`")

const evidence = { needs: list(text), forbids: list(text) }

const turn = z.preprocess(
  (value) => (typeof value === "string" ? { prompt: value } : value),
  table({ prompt: text, thread: name.regex(/^\S+$/, "needs one word").optional() }),
)

const task = table({
  name,
  repository: text,
  branch: text.optional(),
  agent: name.optional(),
  setup: list(text),
  prompt: text.optional(),
  turns: list(turn, 1).optional(),
  paths: list(inside),
  transfers: list(table({ item: text, reason: text })),
  ...evidence,
  parts: list(table({ writes: inside, ...evidence })),
  checks: list(check, 1),
})
  .check(exactlyOne(["prompt", "turns"]))
  .transform(({ prompt = "", turns, ...rest }) => ({ ...rest, turns: turns ?? [{ prompt, thread: undefined }] }))

const arm = z
  .preprocess(
    (value) => (typeof value === "string" ? { context: value } : value),
    table({
      name: name.optional(),
      context: choice(CONTEXTS).default("compiled"),
      without: list(text),
      children: choice(["items", "objective", "contracts"]).default("items"),
      threads: choice(["off", "manual", "auto"]).default("off"),
      late_rules: choice(["append", "fold"]).default("append"),
    }),
  )
  .refine(
    ({ children, context }) => children !== "contracts" || context === "compiled",
    "takes `children: contracts` only with the context `compiled`",
  )
  .transform((each) => {
    const { without, context, threads, late_rules } = each
    const traits = [
      without.length > 0 ? `without ${without.join(", ")}` : context,
      ...(threads === "off" ? [] : [`threads ${threads}`]),
      ...(late_rules === "append" ? [] : ["folded"]),
    ]
    return { ...each, name: each.name ?? traits.join(", ") }
  })

const rule = table({
  when: list(text),
  unless: list(text),
  read: inside.optional(),
  write: inside.optional(),
  content: z.string("needs a text").optional(),
  shell: text.optional(),
  delegate: text.optional(),
  reply: text.optional(),
})
  .check(exactlyOne(["read", "write", "shell", "delegate", "reply"]))
  .refine((each) => (each.write === undefined) === (each.content === undefined), "takes `write` and `content` together")

export const suiteSchema = table({
  model: z.string(`needs ${MODEL_FORM}`).regex(MODEL, `needs ${MODEL_FORM}`).default(SCRIPTED),
  repeats: whole(1, 1000).default(6),
  seed: whole(0, 2 ** 32).default(1),
  calls: whole(1, 1000).default(25),
  seconds: whole(1, 7200).default(600),
  budget: whole(1, 10_000_000).optional(),
  arms: list(arm, 2, "needs at least two arms to compare"),
  tasks: list(task, 1),
  script: list(rule),
})

export type WrittenSuite = z.infer<typeof suiteSchema>
export type Task = z.infer<typeof task>
export type Arm = z.infer<typeof arm>
export type TaskCheck = z.infer<typeof check>
export type ScriptRule = z.infer<typeof rule>

/** Checks of one name are judged together, in whichever tasks they stand. */
export function nameOfCheck({ name, not, contains, status, ...kinds }: TaskCheck): string {
  const [kind, value] = Object.entries(kinds).find(([, each]) => each !== undefined) ?? []
  const details = [contains && `contains ${contains}`, status !== undefined && `status ${status}`].filter(Boolean)
  return (
    name ??
    [`${not ? "not " : ""}${kind}: ${kind === "run" ? withoutFolders(`${value}`) : value}`, ...details].join(", ")
  )
}
