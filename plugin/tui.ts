import { startTerminal as tui } from "./hosts/v1/terminal.ts"
import { startTerminal as setup } from "./hosts/v2/terminal.ts"

/** One entry for both lines' terminals. V1 calls `tui` and V2 `setup`. It shares nothing with the server but files. */
export default { id: "waybill", tui, setup }
