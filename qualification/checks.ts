import type { WorktreeAudit } from "../audit/worktree-audit.ts"
import type { Examined } from "../reconcile/examine.ts"
import type { Receipt } from "../records/types.ts"
import type { Line } from "./hosts/index.ts"
import type { ProviderRequest } from "./provider/index.ts"

export interface Check {
  name: string
  verdict: "pass" | "fail"
  detail: string
}

/** What one run left behind: the provider's own log, and what Waybill makes of its records. */
export interface Trial {
  line: Line
  /** A word that is in the fresh bundle and nowhere else. */
  nonce: string
  requests: readonly ProviderRequest[]
  audit: WorktreeAudit
  /** Each recorded call's body, by the id of its receipt. */
  bodies: ReadonlyMap<string, string>
  /** The first error that a turn ended with. */
  error: string | undefined
}

export function bodyOf({ call: { request } }: Examined): string | undefined {
  return request?.journal.text(request.body)?.bytes.toString()
}

export function check(name: string, fault: string | undefined | false, detail: string): Check {
  return fault ? { name, verdict: "fail", detail: fault } : { name, verdict: "pass", detail }
}

/** Each link rests on the one before, so the first that is broken is the one to name. */
export function checkLinks({ requests, audit, error }: Trial): Check[] {
  const recorded = audit.calls.filter(({ number }) => number !== null)
  const links = [
    check(
      "host called the provider",
      requests.length === 0 && `No model call was made. ${error ?? "OpenCode reported no error."}`,
      `${requests.length} requests arrived`,
    ),
    check(
      "plugin loaded",
      recorded.length === 0 &&
        "OpenCode made calls, but Waybill recorded none. It is not in the config (run `waybill init`), or it failed to load.",
      `${recorded.length} calls were recorded`,
    ),
    check(
      "injector ran",
      !recorded.some(({ digest, verdict }) => digest !== null || verdict === "refused") &&
        "No block was dispatched. The injector is switched off or failed: see waybill.log in the state folder.",
      "it dispatched the fresh bundle",
    ),
    check(
      "observer saw the wire",
      !recorded.some(({ bytes }) => bytes !== null) &&
        `No request was seen as it was sent. ${error ?? recorded.at(-1)?.reason}`,
      "it recorded the requests as sent",
    ),
  ]
  const broken = links.findIndex(({ verdict }) => verdict === "fail")
  return broken < 0 ? links : links.slice(0, broken + 1)
}

/** Pairs each request that the provider got with the receipt of the same session and bytes. */
function pair({ requests, audit, bodies }: Trial): [ProviderRequest, Receipt | undefined][] {
  const unused = new Set(audit.calls)
  return requests.map((request) => {
    const receipt = [...unused].find(({ id, session }) => session === request.session && bodies.get(id) === request.raw)
    if (receipt) unused.delete(receipt)
    return [request, receipt]
  })
}

const copiesIn = (text: string, word: string): number => text.split(word).length - 1
const isLead = ({ purpose, parentSession }: ProviderRequest): boolean => purpose === "step" && !parentSession

export function checkDeliveries(evidence: Trial): Check[] {
  const { line, nonce, audit } = evidence
  const pairs = pair(evidence)
  const situation = (
    name: string,
    chosen: (request: ProviderRequest) => boolean,
    least: number,
    isDue: boolean,
  ): Check => {
    const calls = pairs.filter(([request]) => chosen(request))
    const copies = isDue ? 1 : 0
    const faults = calls.map(([{ raw, system, status = 200 }, receipt]) => {
      const verdict = !isDue ? "exempt" : status < 300 ? "delivered" : "rejected"
      const got = copiesIn(raw, nonce)
      const isRight = got === copies && copiesIn(system.join(), nonce) === copies && receipt?.verdict === verdict
      const says = receipt
        ? `the receipt says ${receipt.verdict}. ${receipt.reason}`
        : "no record matches that request."
      return !isRight && `The provider got the bundle ${got} times where ${copies} was due, and ${says}`
    })
    const fault =
      calls.length < least
        ? `The host made ${calls.length} of ${least} such calls. ${evidence.error ?? ""}`
        : faults.find(Boolean)
    return check(
      name,
      fault,
      `${isDue ? "bundle once" : "no bundle"} in ${calls.length === 1 ? "1 call" : `each of ${calls.length} calls`}`,
    )
  }
  const failed = evidence.requests.find(({ status }) => status === 500)
  const compacted = evidence.requests.findIndex(({ purpose }) => purpose === "compaction")
  const isAfterCompaction = (request: ProviderRequest): boolean =>
    compacted >= 0 && evidence.requests.indexOf(request) > compacted
  const isInLoop = (request: ProviderRequest): boolean => isLead(request) && !isAfterCompaction(request)
  const unmatched = pairs.filter(([, receipt]) => !receipt).length
  const sent = audit.calls.filter(({ verdict }) => verdict !== "unsent").length
  const doubt =
    audit.gaps[0] ?? audit.calls.find(({ verdict }) => !/^(?:delivered|exempt|rejected)$/.test(verdict))?.reason
  return [
    situation("tool loop", isInLoop, 3, true),
    situation("retry", (request) => isInLoop(request) && request.messages.length === failed?.messages.length, 2, true),
    situation("sub-agent", ({ purpose, parentSession }) => purpose === "step" && Boolean(parentSession), 1, true),
    situation("title call", ({ purpose }) => purpose === "title", 1, false),
    situation("compaction", ({ purpose }) => purpose === "compaction", 1, line === "v2"),
    situation("after compaction", (request) => isLead(request) && isAfterCompaction(request), 1, true),
    check(
      "records are exact",
      (unmatched > 0 || sent !== pairs.length) &&
        `Of ${pairs.length} requests, ${unmatched} match none of the ${sent} recorded calls.`,
      `all ${pairs.length} bodies equal the provider's, byte for byte`,
    ),
    check(
      "audit passes",
      audit.verdict !== "pass" && `It says ${audit.verdict}. ${doubt}`,
      "the host knows no step without a record",
    ),
  ]
}

/** The rule that the lead's first read brings. It goes in the opening only where the user's settings or budget say so. */
export function checkSupplement(evidence: Trial): Check {
  const compacted = evidence.requests.findIndex(({ purpose }) => purpose === "compaction")
  const [first, ...later] = pair(evidence)
    .slice(0, compacted)
    .filter(([request]) => isLead(request))
  const fold = later[0]?.[1]?.fold
  const isFolded = fold === "setting" || fold === "budget"
  const isRight = ([{ raw, system, status }, receipt]: (typeof later)[number]): boolean =>
    copiesIn(raw, evidence.nonce) === 1 &&
    system.join().includes(evidence.nonce) === isFolded &&
    (isFolded || receipt?.supplements?.at(-1)?.code === (status === 200 ? "delivered" : "rejected"))
  const wrong = later.find((each) => !isRight(each))
  const fault =
    later.length === 0 || first?.[0].raw.includes(evidence.nonce)
      ? "No rule fell due during the session."
      : wrong &&
        `A rule that fell due late was not appended once. The receipt says ${wrong[1]?.verdict}. ${wrong[1]?.reason}`
  const place = isFolded ? `in a new opening (${fold})` : "in a supplement"
  return check("late rule", fault, `once in each of ${later.length} calls, ${place}`)
}

/** Checks that a delivery spoiled on purpose is reported. The first `honest` steps come before its word is due. */
export function checkSpoiled(name: string, { nonce, requests, audit }: Trial, honest: number): Check {
  const steps = requests.filter(({ purpose }) => purpose === "step")
  const isSpoiled = steps.length > honest && steps.every(({ raw }) => !raw.includes(nonce))
  const isCaught =
    audit.verdict === "fail" &&
    audit.calls.every(({ verdict }, at) => verdict === (at < honest ? "delivered" : "altered"))
  const said = audit.calls.map(({ verdict }) => verdict).join(", ") || "nothing"
  const fault = isSpoiled
    ? !isCaught && `One letter was changed, and the receipts say ${said}.`
    : "The delivery could not be spoiled."
  return check(name, fault, "one letter changed, and reported as altered")
}
