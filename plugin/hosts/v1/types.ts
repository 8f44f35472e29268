import type { Message, Part } from "@opencode-ai/sdk"

export interface MessageWithParts {
  info: Message
  parts: Part[]
}
