// @ts-check
// A worker: it starts once, and answers each line of input with one line.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

/**
 * @typedef {object} Input
 * @property {string} timestamp
 * @property {string} session_id
 * @property {{model: string}} llm_request
 * @property {{toolCalls: {name: string, args: unknown}[], usageMetadata: {totalTokenCount: number}}} llm_response
 */

for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Input} */
  const input = JSON.parse(line);
  const entry = {
    time: input.timestamp,
    session: input.session_id,
    model: input.llm_request.model,
    tokens: input.llm_response.usageMetadata.totalTokenCount,
    tools: input.llm_response.toolCalls.map((call) => call.name),
  };
  appendFileSync("audit.jsonl", JSON.stringify(entry) + "\n", { mode: 0o600 });
  console.log("{}");
}
