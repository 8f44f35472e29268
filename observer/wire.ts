import { types } from "node:util"
import zlib from "node:zlib"

type Decoder = (bytes: Uint8Array) => Buffer

const DECODERS: Record<string, Decoder | undefined> = {
  gzip: zlib.gunzipSync,
  deflate: zlib.inflateSync,
  br: zlib.brotliDecompressSync,
  // Both hosts' runtimes have it, though Node 20 and its types do not.
  zstd: (zlib as { zstdDecompressSync?: Decoder }).zstdDecompressSync,
}

const utf8 = new TextEncoder()

/** The body as the provider reads it. An encoding we do not know is kept as it is, and judged unreadable. */
export function decode(body: string | Uint8Array, encoding?: string | null): Buffer {
  // In the hosts' runtime this is up to three times as fast as `Buffer.from`.
  if (typeof body === "string") return decode(utf8.encode(body))
  const decoder = encoding ? DECODERS[encoding.toLowerCase()] : undefined
  return decoder ? decoder(body) : Buffer.from(body.buffer, body.byteOffset, body.length)
}

const ROUTE =
  /\/(?:chat\/completions|v2\/chat|messages|responses(?:\/compact)?|language-model|v1internal:(?:streamG|g)enerateContent|models\/[^:]+:\w+|model\/[^/]+\/(?:converse|invoke)[a-z-]*)$/
const GATEWAY = /^\/v1\/[\da-f]{32}\/[\w-]+\/?$/

/** Only the end of the path, which tells format and model. The rest of a URL can hold a key. */
export function routeOf(url: string): string {
  const { pathname } = new URL(url)
  return ROUTE.exec(pathname)?.[0] ?? (GATEWAY.test(pathname) ? "/gateway" : "")
}

/** Takes a request out of an envelope, and with it the keys that such a body can hold. `model` is named by a header. */
export function unwrap(
  route: string,
  body: Buffer,
  model?: string | null,
): { route: string; body: Buffer; unwrapped?: true } {
  if (!/^\/(?:language-model|v1internal:|gateway$)/.test(route)) return { route, body }
  const within = (inner: string, request: unknown) => ({
    route: inner,
    body: Buffer.from(JSON.stringify(request ?? null)),
    unwrapped: true as const,
  })
  try {
    const envelope = JSON.parse(body.toString())
    // Vercel's gateway, with the AI SDK's own format.
    if (route === "/language-model")
      return within(`${route}/${encodeURIComponent(model ?? "")}`, { ...envelope, headers: undefined })
    // Google's Code Assist, which the Gemini and Antigravity logins use.
    if (route !== "/gateway")
      return within(`/models/${encodeURIComponent(envelope.model)}:generateContent`, envelope.request)
    // Cloudflare's. With several entries, nobody can tell which was served.
    return within(envelope.length === 1 ? routeOf(`http://gateway/${envelope[0].endpoint}`) : "", envelope[0].query)
  } catch {
    return within("", null)
  }
}

/** A bound function and a proxy both print as native code, so each is ruled out on its own. */
export function isNative(code: { name: string }): boolean {
  const printed = Function.prototype.toString.call(code)
  // Node's own `fetch`, as in the desktop app, is JavaScript that loads a module which nobody else can.
  const isRuntimes = /\{\s*\[native code\]\s*\}$|require\('internal\/deps\/undici/.test(printed)
  return isRuntimes && !code.name.startsWith("bound ") && !types.isProxy(code)
}
