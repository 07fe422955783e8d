// A tool loop in Vercel's AI SDK. It reads a job from standard input and prints what the SDK showed it.
import { json } from "node:stream/consumers";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, jsonSchema, stepCountIs, streamText, tool, type JSONSchema7 } from "ai";

interface Job {
  url: string;
  stream: boolean;
  provider: "chat" | "responses" | "anthropic";
  key: string;
  model: string;
  prompt: string;
  result: string;
  tools: { name: string; description: string; parameters: JSONSchema7 }[];
}

const job = (await json(process.stdin)) as Job;
const outcome = { ran: [] as unknown[], text: "", seen: [] as unknown[], errors: [] as unknown[] };

const settings = { baseURL: `${job.url}/v1`, apiKey: job.key };
const request = {
  model:
    job.provider === "anthropic"
      ? createAnthropic(settings)(job.model)
      : createOpenAI(settings)[job.provider](job.model),
  prompt: job.prompt,
  stopWhen: stepCountIs(5),
  tools: Object.fromEntries(
    job.tools.map(({ name, description, parameters }) => [
      name,
      tool({
        description,
        inputSchema: jsonSchema(parameters),
        execute: (input) => {
          outcome.ran.push({ name, arguments: input });
          return job.result;
        },
      }),
    ]),
  ),
};

function report({ error }: { error: unknown }): void {
  outcome.errors.push(error instanceof Error ? error.message : error);
}

try {
  const result = job.stream ? streamText({ ...request, onError: report }) : await generateText(request);
  if ("fullStream" in result) {
    for await (const part of result.fullStream) outcome.seen.push(part);
  }
  for (const step of await result.steps) {
    outcome.text += step.text;
    outcome.seen.push(step.content, step.response.body);
  }
} catch (error) {
  report({ error });
}
process.stdout.write(JSON.stringify(outcome));
