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

/** The body as the provider reads it. An encoding we do not know is kept as it is, and judged unreadable. */
export function decode(body: string | Uint8Array, encoding?: string | null): Buffer {
  if (typeof body === "string") return Buffer.from(body)
  const decoder = encoding ? DECODERS[encoding.toLowerCase()] : undefined
  return decoder ? decoder(body) : Buffer.from(body.buffer, body.byteOffset, body.length)
}

const ROUTE = /\/(?:chat\/completions|messages|responses|models\/[^:]+:\w+|model\/[^/]+\/(?:converse|invoke)[a-z-]*)$/

/** Only the end of the path, which tells format and model. The rest of a URL can hold a key. */
export function routeOf(url: string): string {
  return ROUTE.exec(new URL(url).pathname)?.[0] ?? ""
}

/** A bound function and a proxy both print as native code, so each is ruled out on its own. */
export function isNative(code: { name: string }): boolean {
  const printed = Function.prototype.toString.call(code)
  return /\{\s*\[native code\]\s*\}$/.test(printed) && !code.name.startsWith("bound ") && !types.isProxy(code)
}
