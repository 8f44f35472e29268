/** V2's server has no toast. It sends this event, and the package's `tui` entry shows it. */
export const NOTICES = {
  id: "waybill",
  methods: {},
  events: {
    notice: {
      schema: {
        type: "object",
        properties: { message: { type: "string" }, sessionID: { type: "string" } },
        required: ["message"],
      },
    },
  },
}

export interface Notice {
  message: string
  sessionID?: string
}
