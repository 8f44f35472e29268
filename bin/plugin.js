import { load } from "./load.js"
import { unloaded } from "./unloaded.js"

export default await load("server").then((bundle) => bundle.default, unloaded)
