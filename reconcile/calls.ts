import type { AnyRecord, Echo, Header, Journal, Price, Purpose, RecordOf, Usage } from "../records/types.ts"

/** A record, with the journal that holds its texts. */
export type WithJournal<Type extends AnyRecord["type"]> = RecordOf<Type> & { journal: Journal }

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
  duration?: number
  usage?: Usage
  cost?: number
  price?: Price
  echoes: readonly Echo[]
  /** Format 1 only: how many blocks the conversation's prose held at the hook. */
  quoted: number
  /** The writes that it asked for, and that were held. */
  holds?: RecordOf<"hold">[]
  /** Those that landed, and the references that it followed. */
  writes?: RecordOf<"write">[]
  opened?: string[]
}

/** Only the observer can say what the host stored. In format 1 the injector did, and those calls keep their verdicts. */
export function echoesIn(record: AnyRecord, { writer, format }: Header): readonly Echo[] | undefined {
  if (format === 1) return record.type === "echoes" ? record.echoes : undefined
  return record.type === "hook" && writer === "observer" ? record.echoes : undefined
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
  let echoes: readonly Echo[] = []
  const prices = new Map<string, Price>()
  const lastStep = (): Call | undefined =>
    calls.findLast(({ hook, dispatch }) => (hook ?? dispatch)?.purpose === "step")

  for (const record of records) {
    const { journal } = record
    const id = `${journal.id}:${record.n}`
    const begin = <Own>(at: number, own: Own): Call & Own => {
      const call = { id, journal, at, echoes, quoted: 0, ...own }
      calls.push(call)
      return call
    }
    switch (record.type) {
      case "echoes":
        echoes = echoesIn(record, journal.header) ?? []
        break
      case "dispatch": {
        const call = begin(record.at, { dispatch: record })
        // Only side questions overlap. Any other dispatch that still waits was never observed.
        if (record.purpose !== "generate") waiting = waiting.filter((each) => each.dispatch.purpose !== record.purpose)
        if (!record.refused) waiting.push(call)
        break
      }
      case "quoted": {
        const call = calls.findLast(({ dispatch }) => dispatch)
        if (call) call.quoted = record.count
        break
      }
      case "hold": {
        const call = lastStep()
        if (call) call.holds = [...(call.holds ?? []), record]
        break
      }
      case "write": {
        const call = lastStep()
        if (call) call.writes = [...(call.writes ?? []), record]
        break
      }
      case "opened": {
        const call = lastStep()
        if (call) call.opened = [...(call.opened ?? []), record.item]
        break
      }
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
        call.echoes = echoesIn(record, journal.header) ?? call.echoes
        byRecord.set(id, Object.assign(call, { hook: record, at: record.at, outcome: undefined }))
        break
      }
      case "request": {
        const first = byRecord.get(`${journal.id}:${record.hook}`)
        const clock = first?.hook ?? journal.header
        const { dispatch, hook, ambiguous, echoes = [], quoted = 0 } = first ?? {}
        const at = Math.floor(clock.at + record.t - clock.t)
        const call = first && !first.request ? first : begin(at, { dispatch, hook, ambiguous, echoes, quoted })
        byRecord.set(id, Object.assign(call, { request: record, outcome: undefined }))
        break
      }
      case "answer":
      case "unsent": {
        const unhooked = (): Call | undefined => waiting.find(({ dispatch }) => dispatch.purpose !== "generate")
        const call = record.of === null ? unhooked() : byRecord.get(`${journal.id}:${record.of}`)
        if (!call || (call.request && call.request.n !== record.of)) break
        const start = call.hook ?? journal.header
        Object.assign(call, {
          outcome: record,
          duration: Math.max(0, Math.floor(start.at + record.t - start.t) - call.at),
        })
        break
      }
      case "usage": {
        const { at, input, output, read, write, cost } = record
        const call = calls.findLast((each) => couldBeCounted(each, record.of) && each.at < at)
        if (call && !call.usage)
          Object.assign(call, {
            usage: { input, output, read, write },
            cost,
            price: prices.get(call.hook?.model ?? ""),
          })
        break
      }
    }
  }
  return calls
}

/** V2 can compact beside a step, so its counts say which they are of. */
function couldBeCounted({ hook, outcome }: Call, purpose?: Purpose): boolean {
  const counted = purpose ? hook?.purpose === purpose : hook?.purpose === "step" || hook?.purpose === "compaction"
  return counted && outcome?.type === "answer" && outcome.status < 400
}
