import type { Catalog } from "../../candidates/catalog.ts"
import type { Addition, View, World } from "../../candidates/types.ts"
import type { Plan } from "../../transport/plan.ts"
import type { PluginContext } from "../context.ts"
import type { CallFacts, DelegationResult, Message, ToolCall, ToolUse } from "../host.ts"
import type { Session } from "./session.ts"
import type { EarlierRecords } from "./types.ts"

/**
 * How contracts, notes, threads and writes join the injector. Each keeps what it knows of a session in one field of that
 * `Session`. A `Stop` reaches the user or the model; other errors are reported.
 */
export interface Feature {
  tools?: readonly Tool[]
  /** A session is met, for the first time or again after a restart. */
  onOpen?(session: Session, earlier: EarlierRecords | undefined): Promise<void> | void
  onPrompt?(session: Session, message: string): void
  /** The tools of the last step have ended, and the next is yet to be looked at. Also when the host closes. */
  onStepEnd?(session: Session): Promise<void>
  onHistory?(session: Session, history: History, call: CallFacts): Promise<void>
  /** What it has to say about the block of the call that is being assembled. */
  contribute?(session: Session, world: World): Promise<Contribution | undefined>
  /** Gives the agent that a delegation must run as, if it has a say in that. */
  beforeTool?(session: Session, use: ToolUse): Promise<string | undefined>
  /** Gives the text that should replace a delegation's result, if any. */
  afterTool?(session: Session, use: ToolUse, result?: DelegationResult): Promise<string | undefined>
  /** `at` is when the turn ended. The news of it can come after the next turn has begun. */
  onTurnEnd?(session: Session, at: number): Promise<void> | void
}

/** What the injector offers its features. */
export interface Core extends PluginContext {
  catalog: Catalog
  session(id: string): Promise<Session>
  /** See `Planner`. */
  foresee(session: Session, written?: readonly string[]): Promise<{ plan: Plan; view: View } | undefined>
}

export interface History {
  messages: readonly Message[]
  /** Those that this process has not seen before. */
  fresh: readonly Message[]
  /** Whether this process has seen none of the session's messages before. */
  isFirst: boolean
}

export interface Contribution {
  additions: readonly Addition[]
  bound?: World["bound"]
}

/** A tool that Waybill offers to agents. Every word here is paid for in every call. */
export interface Tool {
  name: string
  description: string
  /** JSON Schemas. All are required, since V1 knows no other way. */
  properties: Record<string, object>
  /** The same throughout a session, since a change would cost it its cache. */
  isOffered(session: Session): boolean
  run(session: Session, input: ToolCall["input"]): Promise<string> | string
}
