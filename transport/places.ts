// Where a supplement goes after a tool's result: in the place with the most authority that breaks no request, drops no
// reasoning and starts no billed turn.
import type { Place } from "../records/types.ts"

export interface Route {
  /** The model's name on the wire. A config may call it anything. */
  wire: string
  /** The package that makes the request, which settles its format. */
  adapter: string
  provider: string
  /** The host can put a system message into the history. */
  hasSystemMessages: boolean
}

const FORMATS = {
  anthropic: /(?:@ai-sdk|\/providers)\/anthropic$/,
  responses: /@ai-sdk\/(?:openai|azure)$|\/providers\/openai$|[/-]responses$/,
}

/** The first row that fits counts. Any other model gets the end of the result, which no chat template refuses. */
const PLACES: readonly { models: RegExp; format?: RegExp; place: Place }[] = [
  {
    models: /^claude-(?:opus-(?:4[.-][89]|[5-9])|fable-[5-9]|[a-z]+-(?:5[.-][5-9]|[6-9]))(?!\d)/,
    format: FORMATS.anthropic,
    place: "system",
  },
  { models: /claude-(?:opus-4[.-]5|[a-z]+-4[.-][6-9]|[a-z]+-[5-9])(?!\d)/, place: "message" },
  { models: /(?:^|\/)(?:gpt-\d|o\d)/, format: FORMATS.responses, place: "system" },
  { models: /(?:^|\/)gpt-(?:5\.(?:[6-9]|\d\d)|[6-9])/, format: FORMATS.responses, place: "message" },
  { models: /deepseek-v4[.-][1-9]|gpt-oss|kimi-k2-thinking/, place: "message" },
]

export function placeAfterResult({ wire, adapter, provider, hasSystemMessages }: Route): Place {
  // Copilot bills a request that ends in a user's message as a turn, and V2 may make one of a system message there.
  if (/github-copilot/.test(`${provider} ${adapter}`)) return "result"
  const isOpen = (place: Place): boolean => place !== "system" || hasSystemMessages
  const row = PLACES.find(
    ({ models, format, place }) => models.test(wire.toLowerCase()) && (format?.test(adapter) ?? true) && isOpen(place),
  )
  return row?.place ?? "result"
}
