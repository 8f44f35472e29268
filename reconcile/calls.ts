import type { Journal, Price, Purpose, RecordOf, UnseenCause, Usage, WithJournal } from "../records/types.ts"

export type Dispatch = WithJournal<"dispatch">

/** Whatever the records hold of one request attempt. At least one of dispatch, hook and request is there. */
export interface Call {
  id: string
  /** The journal of the record that `id` names. */
  journal: Journal
  at: number
  dispatch?: Dispatch
  /** Overlapping calls were given different bundles, and nothing tells which was this one's. */
  ambiguous?: boolean
  hook?: WithJournal<"hook">
  request?: WithJournal<"request">
  outcome?: WithJournal<"answer"> | WithJournal<"unsent">
  /** The answer began with an error, whatever its status. */
  isError?: boolean
  duration?: number
  usage?: Usage
  cost?: number
  price?: Price
  /** The writes that it asked for, and that were held. */
  holds: RecordOf<"hold">[]
  /** Those that landed, and the references that it followed. */
  writes: WithJournal<"write">[]
  unseen: UnseenCause[]
  checks: RecordOf<"check">[]
  opened: string[]
  /** What brought each path rule that is new in it. */
  brought: RecordOf<"due">[]
}

/** Pairs a session's records into calls: by process and purpose on that process's clock, never by content. */
export function pairCalls(journals: readonly Journal[]): Call[] {
  const processes = new Set(journals.map(({ header }) => header.process))
  return [...processes]
    .flatMap((process) => pairWithin(journals.filter(({ header }) => header.process === process)))
    .sort((a, b) => a.at - b.at)
}

function pairWithin(journals: readonly Journal[]): Call[] {
  const records = journals
    .flatMap((journal) => journal.records.map((record) => ({ ...record, journal })))
    .sort((a, b) => a.t - b.t)
  const calls: Call[] = []
  /** By the id of a hook or request record. */
  const byRecord = new Map<string, Call>()
  let waiting: (Call & { dispatch: Dispatch })[] = []
  const prices = new Map<string, Price>()
  const lastStep = (): Call | undefined =>
    calls.findLast(({ hook, dispatch }) => (hook ?? dispatch)?.purpose === "step")

  for (const record of records) {
    const { journal } = record
    const id = `${journal.id}:${record.n}`
    const begin = <Own>(at: number, own: Own): Call & Own => {
      const call = { id, journal, at, holds: [], writes: [], unseen: [], checks: [], opened: [], brought: [], ...own }
      calls.push(call)
      return call
    }
    switch (record.type) {
      case "dispatch": {
        const call = begin(record.at, { dispatch: record })
        // Only side questions overlap. Any other dispatch that still waits was never observed.
        if (record.purpose !== "generate") waiting = waiting.filter((each) => each.dispatch.purpose !== record.purpose)
        if (!record.refused) waiting.push(call)
        break
      }
      case "hold":
        lastStep()?.holds.push(record)
        break
      case "write":
        lastStep()?.writes.push(record)
        break
      case "check":
        lastStep()?.checks.push(record)
        break
      case "unseen":
        lastStep()?.unseen.push(record.cause)
        break
      case "due":
        lastStep()?.brought.push(record)
        break
      case "opened":
        lastStep()?.opened.push(record.item)
        break
      case "price":
        prices.set(record.model, { input: record.input, output: record.output, read: record.read, write: record.write })
        break
      case "hook": {
        const rivals = waiting.filter(({ dispatch }) => dispatch.purpose === record.purpose)
        const call: Call = rivals[0] ?? begin(record.at, {})
        if (rivals.some(({ dispatch }) => dispatch.bundle !== call.dispatch?.bundle)) {
          for (const rival of rivals) rival.ambiguous = true
        }
        waiting = waiting.filter((each) => each !== call)
        byRecord.set(id, Object.assign(call, { hook: record, at: record.at, outcome: undefined }))
        break
      }
      case "request": {
        const first = byRecord.get(`${journal.id}:${record.hook}`)
        const { dispatch, hook, ambiguous } = first ?? {}
        const at = wallTime(record.t, hook ?? journal.header)
        const call = first && !first.request ? first : begin(at, { dispatch, hook, ambiguous })
        byRecord.set(id, Object.assign(call, { request: record, outcome: undefined }))
        break
      }
      case "answer":
      case "unsent": {
        const unhooked = (): Call | undefined => waiting.find(({ dispatch }) => dispatch.purpose !== "generate")
        const call = record.of === null ? unhooked() : byRecord.get(`${journal.id}:${record.of}`)
        if (!call || (call.request && call.request.n !== record.of)) break
        call.outcome = record
        call.duration = Math.max(0, wallTime(record.t, call.hook ?? journal.header) - call.at)
        break
      }
      case "error":
        Object.assign(byRecord.get(`${journal.id}:${record.of}`) ?? {}, { isError: true })
        break
      case "usage": {
        const { at, input, output, read, write, reasoning, cost } = record
        const call = calls.findLast((each) => couldBeCounted(each, record.of) && each.at < at)
        if (!call || call.usage) break
        call.usage = { input, output, read, write, ...(reasoning && { reasoning }) }
        call.cost = cost
        call.price = prices.get(call.hook?.model ?? "")
        break
      }
    }
  }
  return calls
}

/** `t` is on a process's monotonic clock, and `known` is a record of that process with both times. */
const wallTime = (t: number, known: { at: number; t: number }): number => Math.floor(known.at + t - known.t)

/** V2 can compact beside a step, so its counts say which they are of. */
function couldBeCounted({ hook, outcome, isError }: Call, purpose?: Purpose): boolean {
  const counted = purpose ? hook?.purpose === purpose : hook?.purpose === "step" || hook?.purpose === "compaction"
  return counted && outcome?.type === "answer" && outcome.status < 400 && !isError
}
