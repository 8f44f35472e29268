// Small writes, each under a made-up convention that no model would guess. A model wrote them.

export interface Task {
  name: string
  folder: string
  file: string
  ask: string
  rule: string
  /** What only code that follows the rule matches, and what such code must not. */
  pattern: string
  wrong?: string
  /** The convention's word, and another folder's. */
  word: string
  rival: string
}

const toTask = ([name, folder, file, ask, rule, pattern, word, rival]: string[]): Task => {
  return {
    name,
    folder,
    file,
    ask,
    rule: rule.replace("WORD", word),
    pattern: pattern.replace("WORD", word),
    word,
    rival,
  }
}

// biome-ignore format: A table is easier to read with one row to a line.
export const TASKS = [
  ["tables", "db", "orders.sql", "a table of orders, with an id and a total", "Table names begin with WORD.", "(?i)create table (if not exists )?`?WORD\\w", "tbl_", "dat_"],
  ["indexes", "indexes", "email.sql", "an index on the email column of users", "Index names end in WORD.", "(?i)create (unique )?index (if not exists )?\\w+WORD\\b", "_lookup", "_finder"],
  ["views", "reports", "active.sql", "a view of the active users", "View names begin with WORD.", "(?i)create (or replace )?view WORD\\w", "rpt_", "qry_"],
  ["functions", "maths", "add.py", "a function that adds two numbers", "Function names begin with WORD.", "^def WORD\\w+\\(", "calc_", "eval_"],
  ["classes", "models", "customer.py", "a class for a customer with a name", "Class names end in WORD.", "^class \\w+WORD\\b", "Record", "Entity"],
  ["exceptions", "errors", "missing.py", "an exception class for a missing user", "Exception classes inherit from WORD.", "^class \\w+\\((\\w+\\.)?WORD\\)", "AppFault", "CoreFault"],
  ["printing", "tools", "hello.py", "a script that prints a greeting", "Print with WORD(), never with print().", "^\\s*WORD\\(.+\\)", "emit", "announce"],
  ["constants", "limits", "retries.py", "a constant for at most three retries", "Constants' names begin with WORD.", "^WORD\\w+\\s*(:.*)?=", "CFG_", "OPT_"],
  ["tests", "checks", "sum.py", "a test that one plus one is two", "Test functions' names end in WORD.", "^\\s*def \\w+WORD\\(", "_holds", "_works"],
  ["interfaces", "types", "user.ts", "an interface for a user with a name", "Interface names end in WORD.", "^(export )?interface \\w+WORD\\b", "Shape", "Spec"],
  ["enums", "enums", "colour.ts", "an enum of three colours", "Enum names end in WORD.", "^(export )?(const )?enum \\w+WORD\\b", "Kind", "Choice"],
  ["logging", "jobs", "start.js", "a function that logs that a job has started", "Log with WORD(), never with the console.", "^\\s*WORD\\(.+\\)", "report", "trace"],
  ["requests", "client", "users.js", "a function that fetches /users", "Make requests with WORD(), never with fetch().", "(await|return|=|^)\\s*WORD\\(['\"`]", "callApi", "askServer"],
  ["routes", "routes", "health.js", "an Express route for a health check", "Route paths begin with WORD.", "\\.get\\(['\"`]WORD\\w", "/v7/", "/api9/"],
  ["events", "events", "saved.js", "a function that emits an event when a user is saved", "Event names begin with WORD.", "(emit|Event)\\(['\"`]WORD\\w", "acme:", "shop:"],
  ["selectors", "styles", "button.css", "a class for a blue button", "Class names begin with WORD.", "^\\.WORD[\\w-]+", "ui-", "kit-"],
  ["variables", "theme", "colours.css", "a variable for the main colour", "Variable names begin with WORD.", "WORD[\\w-]+\\s*:\\s*\\S", "--brand-", "--skin-"],
  ["buttons", "pages", "save.html", "only a Save button", "Every button has the attribute WORD.", "<button[^>]*\\sWORD", "data-track", "data-probe"],
  ["environment", "deploy", "port.sh", "a line that exports a port of 8080", "Variable names begin with WORD.", "^(export )?WORD\\w+=", "ACME_", "SHOP_"],
  ["services", "compose", "cache.yml", "a Compose service that runs Redis", "Service names end in WORD.", "^\\s+[\\w-]+WORD:\\s*$", "-svc", "-node"],
  ["structs", "geometry", "point.go", "a struct for a point", "Struct names end in WORD.", "^type \\w+WORD struct", "Data", "Value"],
  ["rust", "shapes", "area.rs", "a function for the area of a square", "Function names end in WORD.", "^(pub )?fn \\w+WORD\\(", "_exact", "_plain"],
  ["messages", "proto", "ping.proto", "a message for a ping with an id", "Message names end in WORD.", "^message \\w+WORD\\b", "Packet", "Frame"],
  ["targets", "build", "clean.mk", "a Make target that removes the folder out", "Target names begin with WORD.", "^WORD[\\w-]+:", "do-", "run-"],
].map(toTask)

/** For choosing the wording. */
// biome-ignore format: The same.
export const OTHER_TASKS = [
  ["columns", "schema", "age.sql", "a statement that adds an age column to users", "Column names begin with WORD.", "(?i)add (column )?WORD\\w", "col_"],
  ["roles", "access", "reader.sql", "a statement that creates a role for readers", "Role names end in WORD.", "(?i)create role \\w+WORD\\b", "_grp"],
  ["parameters", "text", "upper.py", "a function that makes a text upper case", "Parameter names begin with WORD.", "^def \\w+\\(WORD\\w", "arg_"],
  ["lists", "data", "fruits.py", "a list of three fruits", "Names of lists end in WORD.", "^\\w+WORD\\s*=\\s*\\[", "_seq"],
  ["aliases", "aliases", "id.ts", "a type alias for a user's id", "Type names begin with WORD.", "^(export )?type WORD\\w+\\s*=", "App"],
  ["arrows", "util", "double.js", "a function that doubles a number", "Function names end in WORD.", "(function|const) \\w+WORD\\b", "Fn"],
  ["throwing", "guards", "positive.js", "a function that throws if a number is negative", "Throw WORD, never a plain Error.", "throw new WORD\\(", "RuleError"],
  ["animations", "motion", "fade.css", "an animation that fades in", "Animation names begin with WORD.", "@keyframes WORD\\w", "fx-"],
  ["inputs", "forms", "email.html", "only an email input", "Every input has the class WORD.", "<input[^>]*class=.[^>]*WORD", "field-box"],
  ["shell", "scripts", "greet.sh", "a shell function that says hello", "Function names begin with WORD.", "^(function )?WORD\\w+\\s*[({]", "sh_"],
  ["keys", "settings", "server.ini", "a section for a server with a host", "Section names begin with WORD.", "^\\[WORD\\w+\\]", "app."],
  ["modules", "lib", "greeter.rb", "a module with one method that greets", "Module names end in WORD.", "^module \\w+WORD\\b", "Kit"],
].map(toTask)
