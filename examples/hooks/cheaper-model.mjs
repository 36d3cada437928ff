// @ts-check
// A command hook: one JSON object in, at most one out.
import { json } from "node:stream/consumers";

/** @typedef {{llm_request: {model: string, messages: {role: string, content: string}[]}, call: {step: number}}} Input */

/** @type {Map<string, string>} */
const cheaper = new Map([
  ["gpt-5", "gpt-5-mini"],
  ["claude-opus-4-5", "claude-sonnet-4-5"],
  ["gemini-2.5-pro", "gemini-2.5-flash"],
]);
const shortPrompt = 200;

const { llm_request: request, call } = /** @type {Input} */ (await json(process.stdin));
const prompt = request.messages.at(-1)?.content ?? "";
const model = cheaper.get(request.model);

if (model && call.step === 0 && prompt.length < shortPrompt) {
  console.log(JSON.stringify({ hookSpecificOutput: { llm_request: { model } } }));
}
