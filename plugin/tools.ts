/** A tool that Waybill offers to agents. Every word here is paid for in every call. */
export interface Tool {
  name: string
  description: string
  /** JSON Schemas. All are required, since V1 knows no other way. */
  properties: Record<string, object>
}

export const NOTE_KINDS = ["note", "hypothesis", "decision"] as const

export const NOTE: Tool = {
  name: "waybill_note",
  description: "Keep a short note for the rest of this task.",
  properties: { kind: { type: "string", enum: NOTE_KINDS }, text: { type: "string" } },
}

export const RECALL: Tool = {
  name: "waybill_recall",
  description: "Read the turns of another thread of this conversation.",
  properties: { thread: { type: "string" } },
}

export const THREAD_COMMAND = { name: "thread", description: "Switch to a thread: /thread NAME [message]" }
