import type { Requirement } from "../../../compiler/types.ts"
import { sha256 } from "../../../workspace/digest.ts"
import { globProblem } from "../../../workspace/globs.ts"
import { ProblemError } from "../../../workspace/problem.ts"
import { oneLine } from "../../../workspace/text.ts"
import { CHECK_KEYS } from "../checks.ts"
import type { Fields } from "../fields.ts"
import { gate } from "../gates.ts"
import { isMarkedRequired, likelyHeader } from "../required.ts"
import type { Dialect, RuleHeader } from "../rule.ts"

export const DEFAULT_PRIORITY = 50

const KEYS = [
  ...[
    "requirement",
    "paths",
    "agents",
    "models",
    "branches",
    "on_request",
    "description",
    "summary",
    "expires",
    "readers",
  ],
  ...["floor", "role", "priority", "depends_on", "group", "supersedes", "superseded_by", "verified"],
  ...CHECK_KEYS,
  ...["transferred_from", "transferred_digest", "transferred_reason"],
]

export const waybill: Dialect = {
  name: "waybill",
  tool: "Waybill",
  places: [".waybill/context"],
  nested: true,
  files: /\.(?:mdc?|markdown)$/i,
  read(fields, { body }) {
    fields.refuseOthers(KEYS)
    const globs = fields.someGlobs("paths")
    const successor = fields.text("superseded_by")
    const requirement = fields.choice("requirement", ["mandatory", "required", "preferred", "discretionary"])
    const isRequired = requirement === "mandatory" || requirement === "required"
    if (!body && !successor && isRequired) {
      throw new ProblemError("It is required, but has no text below its header. Write the rule there.")
    }
    const isOnRequest = fields.flag("on_request")
    if (isOnRequest && isRequired)
      throw fields.problem(
        "on_request",
        "sends only a reference, so the rule cannot be required. Remove one of the two.",
      )
    const rule: RuleHeader = {
      activation: successor ? "inactive" : isOnRequest ? "on-request" : globs ? "paths" : "always",
      globs,
      globsLine: fields.get("paths")?.line,
      agents: fields.someGlobs("agents"),
      models: fields.someGlobs("models"),
      branches: fields.someGlobs("branches"),
      readers: fields.someGlobs("readers")?.map((reader) => reader.toLowerCase()),
      requirement: requirement?.toUpperCase() as Requirement | undefined,
      description: fields.text("description"),
      summary: fields.text("summary"),
      floor: fields.choice("floor", ["full", "summary", "reference"]),
      role: fields.choice("role", ["instruction", "task", "state", "evidence", "support", "tool"]),
      priority: readPriority(fields),
      dependsOn: fields.list("depends_on"),
      group: fields.text("group"),
      supersedes: fields.list("supersedes"),
      expires: fields.deadline("expires"),
      verified: readVerified(fields),
      gate: successor ? gate("retired") : undefined,
    }
    return fields.get("transferred_from") ? transferred(rule, fields, body) : rule
  },
  salvage(text) {
    const group = /^group:[ \t]*["']?([^"'#\n]+)/im.exec(likelyHeader(text))?.[1]?.trim()
    return { requirement: isMarkedRequired(text) ? "REQUIRED" : "PREFERRED", group }
  },
}

function readPriority(fields: Fields): number | undefined {
  const text = fields.text("priority")
  if (text && !/^(?:100|\d\d?)$/.test(text)) throw fields.problem("priority", "must be a whole number from 0 to 100.")
  return text ? Number(text) : undefined
}

function readVerified(fields: Fields): RuleHeader["verified"] {
  const field = fields.get("verified")
  if (!field) return undefined
  const problem = fields.problem(
    "verified",
    "needs lines of `PATH: DIGEST`, with at least 8 digits of the file's SHA-256.",
  )
  return [field.value].flat().flatMap((entry) => {
    if (entry === null || typeof entry === "string") throw problem
    return Object.entries(entry).map(([path, value]) => {
      const digest = typeof value === "string" && /^(?:sha256:)?([\da-f]{8,64})$/i.exec(value)?.[1]
      if (!digest) throw problem
      if (path.startsWith("/") || globProblem(path))
        throw fields.problem("verified", "takes paths inside the worktree.")
      return [path, digest.toLowerCase()] as const
    })
  })
}

/** Whatever its header claims, a transferred rule outranks nothing and binds no other rule. */
function transferred(rule: RuleHeader, fields: Fields, body: string): RuleHeader {
  const from = fields.text("transferred_from")
  const digest = fields.text("transferred_digest")?.match(/^sha256:([\da-f]{64})$/)?.[1]
  if (!from || !digest)
    throw fields.problem("transferred_from", "needs its origin and digest. Transfer the file again.")
  return {
    ...rule,
    requirement: rule.requirement === "DISCRETIONARY" ? "DISCRETIONARY" : "PREFERRED",
    priority: Math.min(rule.priority ?? DEFAULT_PRIORITY, DEFAULT_PRIORITY),
    supersedes: undefined,
    dependsOn: undefined,
    group: undefined,
    transfer: { from: oneLine(from, 200), digest, edited: sha256(body) !== digest },
  }
}
