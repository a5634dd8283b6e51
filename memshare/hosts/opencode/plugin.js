// Installed by memshare. `memshare disconnect opencode` removes it, and memshare.json beside it.
// OpenCode waits for a hook without limit, and fails the prompt if one throws. So each runs through `guarded`.
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const COLD_MS = 5500; // Enough for memshare's server to start.
const WARM_MS = 1200;
const SLOW_MS = 3000; // After a prompt that took this long, the next gets only WARM_MS.
const RESUMED_MS = 3600_000; // A session that was quiet for this long is told the news.
const PROBE = ": memshare reads the variables";
const ENDED = ["succeeded", "failed", "interrupted"].map((outcome) => `session.execution.${outcome}`);

const settings = () => JSON.parse(readFileSync(new URL("memshare.json", import.meta.url), "utf8"));

/** Run `work`, and resolve once it ends, fails or runs out of time. In the last case its signal is aborted. */
function guarded(ms, work) {
  const signal = AbortSignal.timeout(ms);
  return new Promise((resolve) => {
    signal.addEventListener("abort", () => resolve());
    (async () => work(signal))().catch(() => {}).then(() => resolve());
  });
}

/** Send an event to memshare's hook, and return the reply. */
async function ask({ main, subagent, folder, variables }, signal, event) {
  signal.throwIfAborted();
  // The database is where the service's variables say. All else follows the terminal that the session runs in.
  const { XDG_DATA_HOME, OPENCODE_DB } = process.env;
  const env = { ...variables, XDG_DATA_HOME, OPENCODE_DB, OPENCODE_SESSION_ID: "" };
  const options = { cwd: folder, env, detached: true, stdio: ["pipe", "pipe", "ignore"] };
  const child = spawn("/bin/sh", ["-c", settings().hook], options);
  const stop = () => guarded(0, () => process.kill(-child.pid, "SIGKILL"));
  const output = [];
  signal.addEventListener("abort", stop);
  await new Promise((resolve) => {
    child.on("close", resolve).on("error", resolve);
    child.stdout.on("data", (piece) => output.push(piece));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ session_id: main, subagent, folder, ...event }));
  });
  signal.removeEventListener("abort", stop);
  signal.throwIfAborted(); // Text that comes late would make the model answer once more.
  return JSON.parse(Buffer.concat(output).toString() || "{}");
}

async function setup(ctx) {
  if (!ctx.session?.hook) return; // This is OpenCode 1.
  const sessions = new Map();
  const probes = new Map();
  let isSlow = false;

  // This service runs the sessions of many terminals. It shows a terminal's variables only to a command that is about
  // to start, so we begin one and call it off.
  await ctx.shell.hook("create.before", (shell) => {
    if (!probes.has(shell.command)) return;
    probes.set(shell.command, shell.env);
    throw new Error("Only its variables were wanted.");
  });
  async function variablesOf(sessionID, signal) {
    const command = `${PROBE} ${crypto.randomUUID()}`;
    probes.set(command, process.env);
    const shell = (await ctx.tool.list()).find((tool) => tool.id === "shell");
    await shell?.execute({ command }, { sessionID, signal, progress: async () => {} }).catch(() => {});
    const env = probes.get(command);
    probes.delete(command);
    return env;
  }

  async function look(id, signal) {
    const info = await ctx.session.get({ sessionID: id });
    let main = info;
    while (main.parentID) main = await ctx.session.get({ sessionID: main.parentID });
    const variables = await variablesOf(main.id, signal);
    const isNew = Date.now() - (sessions.get(id)?.seen ?? 0) > RESUMED_MS;
    const place = { main: main.id, subagent: info.parentID ? id : "", folder: ctx.location.directory };
    sessions.set(id, { id, info, ...place, variables, isNew, seen: Date.now() });
    return sessions.get(id);
  }

  /** Add a message before the model's next request. OpenCode shows the user only its description. */
  async function say(session, { block, systemMessage }) {
    if (!block && !systemMessage) return;
    const message = { text: block || systemMessage, description: systemMessage || undefined };
    await ctx.session.synthetic({ sessionID: session.id, ...message, resume: false });
  }

  /** Add the briefing to the session's instructions. Unlike a message, that can be done at any point of a turn. */
  async function brief(session, signal, source) {
    const { info, id: sessionID } = session;
    source ??= info.time.idle ? "resume" : info.fork ? "fork" : "startup";
    const kind = session.subagent ? "subagent" : "start";
    const { block, systemMessage } = await ask(session, signal, { kind, source });
    const { entry } = ctx.session.instructions;
    for (const { key } of source === "compact" ? await entry.list({ sessionID }) : []) {
      if (key.startsWith("memshare-")) await entry.remove({ sessionID, key });
    }
    if (block) await entry.put({ sessionID, key: `memshare-${Date.now()}`, value: block });
    return { systemMessage };
  }

  await ctx.session.hook("prompt", async (input) => {
    const started = Date.now();
    await guarded(isSlow ? WARM_MS : COLD_MS, async (signal) => {
      const session = await look(input.sessionID, signal);
      const { busy, idle } = session.info.time;
      const isQueued = input.delivery === "queue" && busy > (idle ?? 0); // A message would go to the running turn.
      if (session.subagent) return busy || brief(session, signal); // Only before its first task.
      const branch = (await ctx.vcs.get().catch(() => {}))?.data.branch?.current ?? "";
      input.metadata = { ...input.metadata, memshare: { branch } };
      if (isQueued) return ask(session, signal, { kind: "stop" });
      if (session.isNew) await say(session, await brief(session, signal));
      const prompt = { text: input.prompt.text, agents: input.prompt.agents, metadata: input.metadata };
      await say(session, await ask(session, signal, { kind: "prompt", prompt }));
    });
    isSlow = Date.now() - started > (isSlow ? WARM_MS - 100 : SLOW_MS);
  });

  // A turn can start without a prompt, as after /goal.
  await ctx.session.hook("context", ({ sessionID: id }) =>
    guarded(WARM_MS, async (signal) => sessions.has(id) || brief(await look(id, signal), signal)),
  );

  await ctx.session.hook("compaction", ({ sessionID }) =>
    guarded(isSlow ? WARM_MS : COLD_MS, async (signal) => brief(await look(sessionID, signal), signal, "compact")),
  );

  await ctx.tool.hook("execute.after", ({ sessionID, tool, input, result }) =>
    guarded(WARM_MS, async (signal) => {
      const session = sessions.get(sessionID);
      if (tool === "shell" && result?.metadata?.exit) {
        const failure = { kind: "failure", command: input.command, content: result.content };
        await say(session, await ask(session, signal, failure));
      } else if (existsSync(join(settings().waiting, sessionID))) {
        await say(session, await ask(session, signal, { kind: "tool" }));
      }
    }),
  );

  // OpenCode runs any tool unasked. The tools are added only once this check is in place.
  const { mcp, home, unasked } = settings();
  await ctx.permission.hook("evaluate", (request) => {
    const [, tool] = request.action.match(/^memshare_(.*)/) ?? [];
    const isForget = request.action === "shell" && request.resources.some((line) => /\bmemshare forget\b/.test(line));
    if (request.effect === "allow" && (isForget || (tool && !unasked.includes(tool)))) request.effect = "ask";
  });
  await ctx.mcp.transform((servers) => {
    // The service's own MEMSHARE_DISABLE is that of whichever session came first. Each call names its session.
    const environment = { MEMSHARE_HOME: home, MEMSHARE_DISABLE: "" };
    servers.set("memshare", servers.get("memshare") ?? { type: "local", command: mcp, environment, codemode: false });
  });

  (async () => {
    for await (const { data } of ctx.event.subscribe({ types: ENDED })) {
      const session = sessions.get(data.sessionID); // Each folder has a copy of this plugin, and all get every event.
      if (session && !session.subagent) guarded(COLD_MS, (signal) => ask(session, signal, { kind: "stop" }));
    }
  })().catch(() => {});
}

export default { id: "memshare", setup };
