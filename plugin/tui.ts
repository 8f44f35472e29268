import { NOTICES, type Notice } from "./hosts/v2/notices.ts"

interface Context {
  client: {
    rpc(definition: object): { events: { on(name: string, show: (event: { data: Notice }) => void): () => void } }
  }
  ui: { toast: { show(toast: Notice & { title: string; variant: string; duration: number }): void } }
}

/** Shows the server's notices in V2's terminal interface. */
export default {
  id: "waybill",
  setup({ client, ui }: Context): () => void {
    return client
      .rpc(NOTICES)
      .events.on("notice", ({ data }) =>
        ui.toast.show({ ...data, title: "Waybill", variant: "warning", duration: 10_000 }),
      )
  },
}
