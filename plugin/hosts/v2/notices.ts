const properties = { message: { type: "string" }, sessionID: { type: "string" } }
const schema = { type: "object", properties, required: ["message"] }

/** V2's server has no toast. It sends this event, and the package's `tui` entry shows it. */
export const NOTICES = { id: "waybill", methods: {}, events: { notice: { schema } } }

export type Notice = { message: string; sessionID?: string }
