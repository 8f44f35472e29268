import { OTLPExporterBase } from "@opentelemetry/otlp-exporter-base"
import { convertLegacyHttpOptions, createOtlpHttpExportDelegate } from "@opentelemetry/otlp-exporter-base/node-http"
import {
  type IExportTraceServiceResponse,
  JsonTraceSerializer,
  ProtobufTraceSerializer,
  TraceExporterMetricsHelper,
} from "@opentelemetry/otlp-transformer"
import type { ReadableSpan } from "@opentelemetry/sdk-trace-base"
import { describeProblem, UserError } from "../../workspace/problem.ts"
import { readUserSettings } from "../../workspace/settings.ts"
import type { Origin } from "./origin.ts"
import type { CallText } from "./report.ts"
import { toSpans } from "./spans.ts"
import type { AuditReport } from "./types.ts"

const PROTOCOLS = {
  "http/protobuf": { serializer: ProtobufTraceSerializer, type: "application/x-protobuf" },
  "http/json": { serializer: JsonTraceSerializer, type: "application/json" },
}

/** Checks the address and protocol. Nothing is sent until `send`. */
export function openCollector(given: string | true) {
  const url = toUrl(given === true ? configuredUrl() : given)
  const { OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: own, OTEL_EXPORTER_OTLP_PROTOCOL: shared } = process.env
  const protocol = own || shared || "http/protobuf"
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    throw new UserError(
      `OTLP over ${protocol} is not supported. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.`,
    )
  }
  const sendBatch = openExporter(url, PROTOCOLS[protocol])
  return {
    /** Its URL without what may hold a key. */
    name: url.origin,
    /** Throws unless the collector takes every span. */
    async send(report: AuditReport, origin: Origin, texts: ReadonlyMap<string, CallText>): Promise<void> {
      const spans = toSpans(report, origin, texts)
      let taken = 0
      for (const batch of inBatches(spans)) {
        const trouble = await sendBatch(batch)
        if (trouble) {
          const advice = "Check its URL, OTEL_EXPORTER_OTLP_HEADERS and OTEL_EXPORTER_OTLP_PROTOCOL, then export again."
          throw new UserError(
            `The export to ${url.origin} failed after ${taken} of ${spans.length} spans: ${trouble}. ${advice}`,
          )
        }
        taken += batch.length
      }
    },
  }
}

function configuredUrl(): string {
  const { settings, problems } = readUserSettings()
  if (settings.export.otlp) return settings.export.otlp
  const advice = 'Give --otlp a URL, or set { "export": { "otlp": URL } } in ~/.config/waybill/config.json.'
  throw new UserError([`No collector is named. ${advice}`, ...problems.map(describeProblem)].join("\n"))
}

function toUrl(given: string): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new UserError("--otlp takes an HTTP URL, such as http://localhost:4318. A session id goes before it.")
  }
  if (url.pathname === "/") url.pathname = "/v1/traces"
  return url
}

/**
 * The SDK's ready-made exporters are put together from these same parts. They count a partial refusal as a success,
 * so this one listens to the answer too. It resolves to what went wrong, if anything did.
 */
function openExporter(
  url: URL,
  { serializer, type }: (typeof PROTOCOLS)[keyof typeof PROTOCOLS],
): (spans: ReadableSpan[]) => Promise<string | undefined> {
  let refusal: string | undefined
  const deserializeResponse = (data: Uint8Array): IExportTraceServiceResponse => {
    // It stays set if the answer cannot be read. A login page would pass for protobuf, which skips what it does not know.
    refusal = "its answer is not OTLP"
    if (/^\s*<[!?a-z]/i.test(new TextDecoder().decode(data))) return {}
    const response = serializer.deserializeResponse(data)
    const { rejectedSpans = 0, errorMessage = "no reason given" } = response.partialSuccess ?? {}
    refusal = Number(rejectedSpans) > 0 ? `it rejected ${rejectedSpans} (${errorMessage})` : undefined
    return response
  }
  const options = convertLegacyHttpOptions({ url: url.href }, "TRACES", "v1/traces", { "Content-Type": type })
  const listening = { serializeRequest: serializer.serializeRequest, deserializeResponse }
  const exporter = new OTLPExporterBase(
    createOtlpHttpExportDelegate(options, listening, "otlp_http_span_exporter", TraceExporterMetricsHelper, undefined),
  )
  return (spans) =>
    new Promise((resolve) => {
      exporter.export(spans, ({ error }) => {
        const { code, message } = (error ?? {}) as { code?: string | number; message?: string }
        if (!error) resolve(refusal)
        else resolve(typeof code === "number" ? `it answered ${code} ${message}` : (code ?? message))
      })
    })
}

const BATCH_SPANS = 500
const BATCH_CHARACTERS = 1_000_000

/** Collectors limit a request's size, mostly to a few megabytes. */
function* inBatches(spans: readonly ReadableSpan[]): Generator<ReadableSpan[]> {
  let batch: ReadableSpan[] = []
  let size = 0
  for (const span of spans) {
    batch.push(span)
    size += JSON.stringify(span.attributes).length
    if (batch.length < BATCH_SPANS && size < BATCH_CHARACTERS) continue
    yield batch
    batch = []
    size = 0
  }
  if (batch.length > 0) yield batch
}
