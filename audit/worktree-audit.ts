import type { Examined } from "../reconcile/examine.ts"
import type { HostSession } from "../reconcile/host-steps.ts"
import { type Audit, type ReconcileOptions, reconcile } from "../reconcile/reconcile.ts"
import { rootOf, withDescendants } from "../records/family.ts"
import { foldersOf, stateFolder } from "../records/folders.ts"
import { blocksOf, ROUTER_AGENT, recordsOf } from "../records/format.ts"
import { isQualified } from "../records/qualified.ts"
import { isDeleted, readSession, readWholeSession } from "../records/reader.ts"
import { allSessions, peekHeader, type StoredSession, sessionsInReach } from "../records/sessions.ts"
import type { Header, SessionRecords } from "../records/types.ts"
import { findWorktree } from "../workspace/worktree.ts"
import { detailOf } from "./call-detail.ts"
import type { Money } from "./cost/money.ts"
import { HostAccount, type HostBinary } from "./host-account.ts"
import { hostOnPath, whyTooOld } from "./host-version.ts"
import { type RuleAccount, RuleAccounts } from "./rules.ts"
import { unseenWrites } from "./writes.ts"

export interface AuditOptions extends Omit<ReconcileOptions, "witness" | "sentElsewhere" | "only"> {
  /** Any folder in the worktree. */
  directory: string
  env?: NodeJS.ProcessEnv
  /** One session with its sub-agents. By default the latest. */
  session?: string
  all?: boolean
  /** Do not ask the host which sessions and steps exist. */
  recordsOnly?: boolean
  /** Ask this host, not the one that the observer recorded. */
  host?: HostBinary
}

export interface WorktreeAudit extends Audit {
  /** Empty when another text was looked for. */
  rules: RuleAccount[]
  money?: Money
  /** The top-level sessions that were audited. */
  sessions: string[]
  /** The host and plugin versions in the records, and whether `qualify` has passed on each pair. */
  instruments: { host: string; plugin: string; qualified: boolean }[]
  /** What this audit could not see. */
  unseen: string[]
}

type KnownSession = StoredSession & Partial<Header>

const NEVER_RAN =
  "Waybill has no records for this worktree. Run `waybill init`, restart OpenCode and send a prompt. " +
  "If that is done already, the plugin did not load: `waybill qualify --project` finds out why."

/** Gathers a worktree's records and the host's own account of its sessions, and reconciles them. */
export async function auditWorktree(options: AuditOptions): Promise<WorktreeAudit> {
  const { env = process.env, recordsOnly } = options
  const state = stateFolder(env)
  const worktree = findWorktree(options.directory)
  const stored = sessionsInReach(state, worktree, options.session).map(
    (session): KnownSession => ({ ...peekHeader(session), ...session }),
  )
  const unseen = ["What the provider did with each request after it arrived."]
  if (recordsOnly) unseen.push("Sessions and steps that left no records: the host was not asked.")
  if (stored.length === 0) {
    const host = recordsOnly ? undefined : await hostOnPath(env, options.host?.binary)
    const gaps = [(host && whyTooOld(host)) ?? NEVER_RAN]
    return { verdict: "unproven", rules: [], calls: [], gaps, sessions: [], instruments: [], unseen }
  }

  const { roots, witness } = recordsOnly
    ? { roots: chooseStored(stored, options), witness: undefined }
    : await consult(stored, worktree, { ...options, env })

  const instruments = new Map<string, WorktreeAudit["instruments"][number]>()
  const absent: string[] = []
  function* load(): Generator<SessionRecords> {
    const sessions = withDescendants(roots, stored)
    for (const session of sessions) {
      const records = readWholeSession(state, session)
      for (const { session: child } of recordsOf(records.journals, "child"))
        if (foldersOf(state, child).length > 0) sessions.add(child)
      if (records.journals.length === 0)
        absent.push(`${session}: Waybill has no records of this session. ${NOT_LOADED}`)
      for (const { header } of records.journals) {
        const pairing = { host: header.host.version, plugin: header.plugin }
        instruments.set(JSON.stringify(pairing), { ...pairing, qualified: isQualified(state, pairing) })
      }
      yield records
    }
  }
  const rules = new RuleAccounts()
  const onCall = (examined: Examined): void => {
    // First, since it may add a cache break to the receipt.
    options.onCall?.(examined)
    rules.add(examined.receipt, detailOf(examined))
  }
  const audit = reconcile(load(), { ...options, onCall, witness, sentElsewhere: blockFinder(state) })
  const verdict = audit.verdict === "pass" && absent.length > 0 ? "unproven" : audit.verdict
  const gaps = [...absent, ...audit.gaps]
  return {
    ...audit,
    verdict,
    rules: options.expect === undefined ? rules.all() : [],
    ...(rules.spent.money && { money: rules.spent.money }),
    gaps,
    sessions: roots,
    instruments: [...instruments.values()],
    unseen: [...unseen, ...unseenWrites(audit.calls)],
  }
}

const NOT_LOADED = "If it ran in this worktree, the plugin was not loaded then: check with `waybill qualify --project`."

function chooseStored(stored: readonly KnownSession[], { session, all, since = 0 }: AuditOptions): string[] {
  if (session) return [session]
  const parents = new Map(stored.map(({ id, parent }) => [id, parent]))
  const recent = stored.filter(({ updated }) => updated >= since)
  const roots = new Set(recent.map(({ id }) => rootOf(id, (each) => parents.get(each))))
  return [...roots].slice(0, all ? undefined : 1)
}

async function consult(
  stored: readonly KnownSession[],
  worktree: string,
  options: AuditOptions & { env: NodeJS.ProcessEnv },
): Promise<{ roots: string[]; witness: HostSession[] | string }> {
  const { session, all, since = 0, env } = options
  const fromRecords = chooseStored(stored, options)
  const byId = new Map(stored.map((each) => [each.id, each]))
  const hosts = options.host ? [options.host] : stored.flatMap(({ host }) => host ?? [])
  const lines = [...new Set(hosts.map(({ line }) => line))]
  const account = new HostAccount(hosts, worktree, env)
  const witness = new Map<string, HostSession>()
  /** Returns whether the session ever called a model. */
  const ask = async (id: string, listedIn = lines[0] ?? "v1"): Promise<boolean> => {
    const own = byId.get(id)
    if (witness.has(id) || (own && (isDeleted(own) || isRouters(own)))) return true
    const line = options.host?.line ?? own?.host?.line ?? listedIn
    const { children, ...known } = await account.session(line, id)
    witness.set(id, known)
    for (const child of new Set(children)) await ask(child, line)
    return known.steps.length > 0 || byId.has(id)
  }

  try {
    const lists = session ? [] : lines.map((line) => account.sessions(line, byId))
    if (!session && !options.host) lists.push(account.sessionsOfOtherLine())
    const listed = (await Promise.all(lists)).flat()
    const here = listed.filter(({ updated }) => updated >= since).sort((a, b) => b.updated - a.updated)
    const lineOf = new Map(here.map(({ id, line }) => [id, line]))
    const roots: string[] = []
    for (const id of new Set([...lineOf.keys(), ...fromRecords])) {
      if ((await ask(id, lineOf.get(id))) || session) roots.push(id)
      if (roots.length > 0 && !all) break
    }
    for (const id of withDescendants(roots, stored)) await ask(id)
    return { roots, witness: [...witness.values()] }
  } catch (error) {
    // Node's own message would put the binary's path into a report.
    const { code, message, name } = error as NodeJS.ErrnoException
    const said = name === "Error" ? message : "its answer was not understood"
    const cause = code ? `its binary cannot be run: ${code}` : said
    const remedy = "Name another with --host BINARY, or judge the records alone with --records-only."
    return { roots: fromRecords, witness: `OpenCode could not vouch for the records (${cause}). ${remedy}` }
  } finally {
    await account.close()
  }
}

/** A router's session is deleted as soon as it has answered, which can be before its records say so. */
function isRouters(session: KnownSession): boolean {
  if (!session.parent || session.writer !== "observer") return false
  const hooks = recordsOf(readSession(session.folder, session.id).journals, "hook")
  return hooks.length > 0 && hooks.every(({ agent }) => agent === ROUTER_AGENT)
}

/** Looks through every session on this machine, but only once a call turns out to hold a block that is not its own. */
function blockFinder(state: string): (block: string, session: string) => boolean {
  const owners = new Map<string, string[]>()
  const dispatched = ({ folder, id }: StoredSession, block: string): boolean =>
    recordsOf(readSession(folder, id, "injector").journals, "dispatch").some(({ journal, bundle: ref }) => {
      const bundle = journal.bundle(ref)
      return bundle && blocksOf(bundle).some((each) => each.block === block)
    })
  return (block, session) => {
    const found = owners.get(block) ?? allSessions(state).flatMap((each) => (dispatched(each, block) ? each.id : []))
    owners.set(block, found)
    return found.some((owner) => owner !== session)
  }
}
