import { splitModel } from "../../plugin/host.ts"
import type { Line } from "../../qualification/hosts/types.ts"
import type { FormatName } from "../../qualification/provider/types.ts"

export interface Model {
  /** As the host names it. */
  id: string
  format: FormatName
  wireName: string
  /** Of its steps. Titles and compactions may go over HTTP all the same. */
  transport: "http" | "websocket"
  encoding?: "gzip"
}

const model = (id: string, format: FormatName, rest?: Partial<Model>): Model => ({
  id,
  format,
  wireName: splitModel(id).id,
  transport: "http",
  ...rest,
})

const BOTH = [
  model("chat/m1", "chat"),
  model("chat/m2", "chat"),
  model("chat/alias", "chat", { wireName: "m1-on-the-wire" }),
  model("chat/gpt-5", "chat"),
  model("anthropic/m1", "anthropic"),
  model("responses/m1", "responses"),
  model("google/m1", "google"),
  model("bedrock/m1", "bedrock"),
  model("openai/m1", "responses", { transport: "websocket" }),
]

/** What a sandbox offers on each line. */
export const MODELS: Record<Line, Model[]> = {
  v1: BOTH,
  v2: [...BOTH, model("gzip/m1", "chat", { encoding: "gzip" })],
}
