import { posix } from "node:path"
import { type Attributes, ROOT_CONTEXT, SpanKind, SpanStatusCode, TraceFlags, trace } from "@opentelemetry/api"
import { resourceFromAttributes } from "@opentelemetry/resources"
import { AlwaysOnSampler, BasicTracerProvider, type ReadableSpan } from "@opentelemetry/sdk-trace-base"
import manifest from "../../package.json" with { type: "json" }
import { splitModel } from "../../plugin/host.ts"
import { COUNTS_AS } from "../../reconcile/reconcile.ts"
import { rootOf } from "../../records/family.ts"
import { inputOf } from "../../records/format.ts"
import type { CheckResult } from "../../records/types.ts"
import { sha256 } from "../../workspace/digest.ts"
import { groupBy } from "../../workspace/lists.ts"
import type { Origin } from "./origin.ts"
import type { CallText } from "./report.ts"
import type { AuditReport, ReportedCall } from "./types.ts"
import { instrumentState } from "./words.ts"

/** A span to be made. `trace`, `key` and `parent` are hashed into ids, so a second export gives the same ones. */
interface Draft {
  trace: string
  key: string
  parent?: string
  name: string
  kind: SpanKind
  /** The calls whose time it covers. */
  calls: readonly ReportedCall[]
  attributes: Attributes
  error?: string
}

/** One trace for each top-level session, with a span for each session and call, and one more for the audit itself. */
export function toSpans(report: AuditReport, origin: Origin, texts: ReadonlyMap<string, CallText>): ReadableSpan[] {
  const sessions = groupBy(report.calls, ({ session }) => session)
  const drafts = [...sessions].flatMap(([session, calls]): Draft[] => {
    const root = rootOf(session, (each) => sessions.get(each)?.[0]?.parent)
    const attributes = { "gen_ai.conversation.id": session }
    const parent = calls[0]?.parent ?? undefined
    return [
      { trace: root, key: session, parent, name: "waybill session", kind: SpanKind.INTERNAL, calls, attributes },
      ...calls.map((call) => callDraft(call, root, texts.get(call.id))),
    ]
  })
  return [...drafts, auditDraft(report)].map(openTracer(origin))
}

function auditDraft({ verdict, calls, rules, gaps, sessions, unseen, instruments }: AuditReport): Draft {
  const key = JSON.stringify([verdict, gaps, sessions, unseen, calls.map(({ id, verdict }) => [id, verdict])])
  const attributes = {
    "waybill.audit.verdict": verdict,
    "waybill.audit.receipts": calls.length,
    "waybill.audit.sessions": sessions,
    "waybill.audit.broken": rules.flatMap(({ item, broken }) => (broken.length > 0 ? item : [])),
    "waybill.audit.gaps": gaps,
    "waybill.audit.unseen": unseen,
    "waybill.audit.instruments": instruments.map(instrumentState),
  }
  const error = verdict === "pass" ? undefined : verdict
  return { trace: key, key, name: "waybill audit", kind: SpanKind.INTERNAL, calls, attributes, error }
}

/** OpenCode's names for the providers that the conventions name otherwise. */
const PROVIDERS = new Map([
  ["amazon-bedrock", "aws.bedrock"],
  ["azure", "azure.ai.openai"],
  ["google", "gcp.gemini"],
  ["google-vertex", "gcp.vertex_ai"],
  ["mistral", "mistral_ai"],
  ["xai", "x_ai"],
])

function callDraft(call: ReportedCall, root: string, text: CallText | undefined): Draft {
  const { session, usage, cacheBreak, status, verdict } = call
  const { providerID: provider, id: model } = splitModel(call.model)
  const operation = call.format === "google" ? "generate_content" : "chat"
  const failed = COUNTS_AS[verdict] === "fail" ? `waybill.${verdict}` : undefined
  const errorType = failed ?? (status !== null && status >= 400 ? `${status}` : undefined)
  const rulesWhere = (isIt: (result: CheckResult) => unknown): string[] | undefined =>
    call.checks && [...new Set(call.checks.filter(isIt).map(({ item }) => item))]
  const attributes = {
    "gen_ai.operation.name": operation,
    "gen_ai.provider.name": PROVIDERS.get(provider) ?? provider,
    "gen_ai.request.model": model,
    "gen_ai.conversation.id": session,
    "gen_ai.agent.name": call.agent,
    // The conventions count cached tokens in, where the hosts leave them out.
    "gen_ai.usage.input_tokens": usage && inputOf(usage),
    "gen_ai.usage.output_tokens": usage?.output,
    "gen_ai.usage.cache_read.input_tokens": usage?.read,
    "gen_ai.usage.cache_write.input_tokens": usage?.write,
    "gen_ai.usage.reasoning.output_tokens": usage?.reasoning,
    "http.response.status_code": status,
    "error.type": errorType,
    "waybill.call.number": call.number,
    "waybill.call.purpose": call.purpose,
    "waybill.verdict": verdict,
    "waybill.reason": call.reason,
    "waybill.broke": call.broke,
    "waybill.pruned": call.pruned,
    "waybill.block.digest": call.digest,
    "waybill.block.estimated_tokens": call.tokens,
    "waybill.block.items": call.items,
    "waybill.block.lost": call.lost,
    "waybill.supplements.digests": call.supplements?.map(({ digest }) => digest),
    "waybill.supplements.codes": call.supplements?.map(({ code }) => code),
    "waybill.supplements.items": call.supplements?.flatMap(({ items }) => items),
    "waybill.fold": call.fold,
    "waybill.held": call.held,
    "waybill.rules.reduced": call.reduced,
    "waybill.rules.absent": call.absent,
    "waybill.rules.late": call.late?.map(({ item }) => item),
    "waybill.rules.checked": rulesWhere(({ kind }) => !kind),
    "waybill.rules.breached": rulesWhere(({ breaches }) => breaches),
    "waybill.rules.mended": rulesWhere(({ mended }) => mended),
    "waybill.rules.allowed": rulesWhere(({ allowed }) => allowed),
    "waybill.cost": call.cost,
    "waybill.cache_break.cost": cacheBreak?.cost,
    "waybill.cache_break.source": cacheBreak?.source,
    "waybill.cache_break.name": cacheBreak?.name,
    "waybill.cache_break.place": cacheBreak?.place,
    "waybill.cache_break.offset": cacheBreak?.offset,
    "waybill.cache_break.estimated_tokens": cacheBreak?.tokens,
    ...(text && textAttributes(text)),
  }
  return {
    trace: root,
    key: `${session} ${call.id}`,
    parent: session,
    name: `${operation} ${model}`.trim(),
    kind: SpanKind.CLIENT,
    calls: [call],
    // The SDK drops those that are null.
    attributes: attributes as Attributes,
    error: failed ? call.reason : errorType && `The provider answered ${status}.`,
  }
}

function textAttributes({ added, difference }: CallText): Attributes {
  const part = ({ text }: { text: string }): object => ({ type: "text", content: text })
  const system = added.filter(({ role }) => role === "system").map(part)
  const messages = added
    .filter(({ role }) => role !== "system" && role !== "tools")
    .map((span) => ({
      role: span.role,
      parts: [span.role === "tool" ? { type: "tool_call_response", response: span.text } : part(span)],
    }))
  return {
    "gen_ai.system_instructions": system.length > 0 ? JSON.stringify(system) : undefined,
    "gen_ai.input.messages": messages.length > 0 ? JSON.stringify(messages) : undefined,
    "waybill.block.difference": difference,
  }
}

function openTracer({ repository, commit }: Origin): (draft: Draft) => ReadableSpan {
  const idOf = (key: string, digits: number): string => sha256(`waybill ${digits} ${key}`).slice(0, digits)
  let ids = { traceId: "", spanId: "" }
  // Whatever the environment says of sampling or limits, every receipt goes, whole.
  const tracer = new BasicTracerProvider({
    resource: resourceFromAttributes({
      "service.name": "waybill",
      "service.version": manifest.version,
      "vcs.repository.name": posix.basename(repository),
      ...(URL.canParse(repository) && { "vcs.repository.url.full": repository }),
      ...(commit && { "vcs.ref.head.revision": commit }),
    }),
    sampler: new AlwaysOnSampler(),
    spanLimits: { attributeCountLimit: 128, attributeValueLengthLimit: Number.MAX_SAFE_INTEGER },
    idGenerator: { generateTraceId: () => ids.traceId, generateSpanId: () => ids.spanId },
  }).getTracer(manifest.name, manifest.version)

  return ({ name, kind, calls, attributes, error, parent, ...keys }) => {
    ids = { traceId: idOf(keys.trace, 32), spanId: idOf(keys.key, 16) }
    const above = parent && { traceId: ids.traceId, spanId: idOf(parent, 16), traceFlags: TraceFlags.SAMPLED }
    const start = calls[0]?.at ?? Date.now()
    const end = calls.reduce((latest, { at, duration }) => Math.max(latest, at + (duration ?? 0)), start)
    const context = above ? trace.setSpanContext(ROOT_CONTEXT, above) : ROOT_CONTEXT
    const span = tracer.startSpan(name, { kind, attributes, startTime: new Date(start) }, context)
    if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error })
    span.end(new Date(end))
    return span as unknown as ReadableSpan
  }
}
