// What the terminals say of a session. Rules' names are users' text, so all of it is made plain.
import { isRule } from "../../records/format.ts"
import type { LastStep, Status } from "../../records/status.ts"
import { firstFew } from "../../workspace/lists.ts"
import { oneLine, plain } from "../../workspace/text.ts"

export type Tone = "good" | "warning" | "bad" | "quiet"

export interface StatusWords {
  tone: Tone
  line: string
  detail: string
}

const TONES: Record<LastStep["grade"], Tone> = { pass: "good", neutral: "quiet", unproven: "warning", fail: "bad" }

const UNSEEN = `Waybill has seen no call of this session since OpenCode started.

If a prompt has been answered since then, the plugin did not load, and your rules are not being sent. Run \`waybill qualify --project\` to find out why.`

const rules = (n: number): string => `${n} ${n === 1 ? "rule" : "rules"}`

/** Where the text is pruned, only the files' names are left. */
function describeStop({ number, reason, advice, lost, stops = lost }: LastStep): StatusWords {
  const place = stops[0]?.split(": ")[0]?.replace(/#full$/, "")
  const detail = [`Call ${number}: ${reason}`, ...firstFew(stops, 8), advice].join("\n\n")
  return { tone: "bad", line: plain(oneLine(`call stopped${place ? ` by ${place}` : ""}`, 120)), detail: plain(detail) }
}

export function summarise(session: string, status: Status | undefined): StatusWords {
  if (!status) return { tone: "warning", line: "no call seen", detail: UNSEEN }
  if (!status.last)
    return { tone: "quiet", line: "running", detail: "Waybill is running, and checks this call once it is answered." }
  const { last } = status
  if (last.verdict === "refused") return describeStop(last)
  const { number, verdict, reason, advice, grade, tokens, faults, lateRequired: late = [], checked = [] } = last
  const rulesOf = (names: readonly string[] = []): string[] => names.filter((name) => isRule(name, last))
  const [lost, reduced, absent] = [rulesOf(last.lost), rulesOf(last.reduced), rulesOf(last.absent)]
  const inForce = rulesOf(last.items).filter((item) => !lost.includes(item))
  const broken = checked.filter((rule) => rule.broken > 0)
  const accounts = [...new Set([...broken, ...checked])].map((rule) => {
    const ways = (["broken", "mended", "allowed", "followed"] as const).filter((way) => rule[way] > 0)
    return `${rule.item}: ${ways.map((way) => `${rule[way]} ${way}`).join(", ") || "no change judged"}`
  })
  const counts = Object.entries({
    reduced: reduced.length,
    absent: absent.length,
    lost: lost.length,
    late: late.length,
    broken: broken.length,
  })
  const short = counts.flatMap(([way, n]) => (n > 0 ? `${n} ${way}` : []))
  const earlier =
    faults > 0 && late.length === 0 && TONES[grade] !== "bad" && grade !== "unproven"
      ? [`${faults} earlier ${faults === 1 ? "fault" : "faults"}`]
      : []
  const list = (title: string, names: readonly string[]): string[] =>
    names.length > 0
      ? [[`${title}:`, ...firstFew(names, 8).map((name) => `  ${name.replace(/\s/g, " ")}`)].join("\n")]
      : []
  const detail = [
    [`Call ${number}: ${verdict}. ${reason}`, advice].filter(Boolean).join(" "),
    ...list("Lost", lost),
    ...list("Required, and lacking when this session or a sub-agent changed a file", late),
    ...list("Checks", accounts),
    ...list("Due, but left out", absent),
    ...list("Sent as a summary or reference", reduced),
    ...list(
      "Sent whole",
      inForce.filter((item) => !reduced.includes(item)),
    ),
    `${tokens > 0 ? `About ${tokens.toLocaleString("en")} tokens in each call. ` : ""}For every call, run:\nwaybill audit ${session}`,
  ]
  const isShort = grade !== "fail" && (short.length + earlier.length > 0 || verdict === "rejected")
  return {
    tone: late.length > 0 || broken.some(({ required }) => required) ? "bad" : isShort ? "warning" : TONES[grade],
    line: [verdict === "exempt" ? "no rule due" : `${rules(inForce.length)}, ${verdict}`, ...short, ...earlier].join(
      ", ",
    ),
    detail: plain(detail.join("\n\n")),
  }
}
