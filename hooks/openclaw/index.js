// Asks memshare's server about each prompt. Whatever is broken, the turn goes on without a block.
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";

// The hook keeps its own deadlines: 1 s, or 5 s if the server must start. This is for a hook that hangs.
const TIMEOUT_MS = 5500;
const MOST_RUNS = 200;

// OpenClaw may load the plugin more than once in a process, and give a turn's two hooks to different copies.
const ownersRuns = (globalThis[Symbol.for("memshare.ownersRuns")] ??= new Set());

async function ask(request) {
  // `memshare connect openclaw` writes this file beside the plugin.
  const [program, ...args] = JSON.parse(await readFile(new URL("command.json", import.meta.url), "utf8"));
  const output = await new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, killSignal: "SIGKILL" };
    const child = execFile(program, args, options, (error, stdout) => resolve(error ? "" : stdout));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(request));
  });
  return JSON.parse(output);
}

async function recall(event, context) {
  const { sessionKey, sessionId, workspaceDir, trigger, inputProvenance, channel, messageProvider, senderId } = context;
  const answer = await ask({
    prompt: event.currentUserMessage ?? event.prompt,
    context: { sessionKey, sessionId, workspaceDir, trigger, inputProvenance, channel, messageProvider, senderId },
  });
  if (answer.is_owner && context.runId) {
    ownersRuns.add(context.runId);
    if (ownersRuns.size > MOST_RUNS) ownersRuns.delete(ownersRuns.values().next().value);
  }
  return answer.block ? { prependContext: answer.block } : undefined;
}

function guardTools(event, context) {
  if (event.toolName?.startsWith("memshare__") && !ownersRuns.has(context.runId ?? event.runId)) {
    return { block: true, blockReason: "memshare's tools work only in the owner's direct conversations." };
  }
}

export default {
  id: "memshare",
  name: "memshare",
  register(api) {
    api.on("before_prompt_build", (event, context) => recall(event, context).catch(() => undefined));
    api.on("before_tool_call", guardTools);
  },
};
