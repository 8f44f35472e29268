import { once } from "node:events"
import { createServer } from "node:http"
import { buffer } from "node:stream/consumers"
import { onTestFinished } from "vitest"

export const AS_JSON = { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" }

/** An OTLP collector on loopback. Change `answer` to have it refuse. */
export async function startCollector() {
  const requests = []
  const server = createServer(async (request, response) => {
    const { url, headers } = request
    requests.push({ url, headers, body: await buffer(request) })
    const [status, body] = collector.answer ?? [200, headers["content-type"] === "application/json" ? "{}" : ""]
    response.writeHead(status).end(body)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const collector = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    answer: undefined,
    close: () => void server.close().closeAllConnections(),
    /** Takes the spans that have come as JSON, with plain attributes. */
    spans: () =>
      requests
        .splice(0)
        .flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans)
        .map((span) => ({
          ...span,
          attributes: Object.fromEntries(span.attributes.map((a) => [a.key, unwrap(a.value)])),
        })),
  }
  onTestFinished(collector.close)
  return collector
}

const unwrap = (value) => value.arrayValue?.values.map(unwrap) ?? Object.values(value)[0]
