// As much of each provider's streaming API as its agent needs. A step is {text}, or {tool, input}.
let calls = 0;

/** What each request is charged. Each provider splits these sums in its own way. */
export const CHARGE = { inputTokens: 110, cachedTokens: 1000, outputTokens: 7 };

const named = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');

const anthropic = {
  serves: /\/v1\/messages(\?|$)/,
  tools: (body) => (body.tools ?? []).map(({ name }) => ({ name })),
  history: (body) => body.messages,
  reply({ text, tool, input }, body) {
    const block = tool ? { type: 'tool_use', id: `toolu_${++calls}`, name: tool.name, input: {} } : { type: 'text', text: '' };
    const delta = tool ? { type: 'input_json_delta', partial_json: JSON.stringify(input) } : { type: 'text_delta', text };
    const usage = { input_tokens: 10, cache_creation_input_tokens: 100, cache_read_input_tokens: 1000, output_tokens: 1 };
    return named([
      {
        type: 'message_start',
        message: { id: `msg_${++calls}`, type: 'message', role: 'assistant', model: body.model, content: [], usage },
      },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: tool ? 'tool_use' : 'end_turn' }, usage: { ...usage, output_tokens: 7 } },
      { type: 'message_stop' },
    ]);
  },
};

const openai = {
  serves: /\/responses$/,
  tools: (body) =>
    (body.tools ?? []).flatMap(({ name, tools }) => tools?.map((tool) => ({ name: tool.name, namespace: name })) ?? { name }),
  history: (body) => body.input,
  reply({ text, tool, input }) {
    const item = tool
      ? { type: 'function_call', call_id: `call_${++calls}`, ...tool, arguments: JSON.stringify(input) }
      : { type: 'message', role: 'assistant', id: `msg_${++calls}`, content: [{ type: 'output_text', text }] };
    const usage = {
      input_tokens: 1110,
      input_tokens_details: { cached_tokens: 1000 },
      output_tokens: 7,
      output_tokens_details: { reasoning_tokens: 2 },
      total_tokens: 1117,
    };
    const response = { id: `resp_${++calls}`, usage };
    return named([
      { type: 'response.created', response },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response },
    ]);
  },
};

export function geminiReply({ text, tool, input, tokens = 1110 }) {
  const parts = [tool ? { functionCall: { name: tool.name, args: input } } : { text }];
  const usageMetadata = {
    promptTokenCount: tokens,
    cachedContentTokenCount: Math.min(tokens, 1000),
    candidatesTokenCount: 5,
    thoughtsTokenCount: 2,
    totalTokenCount: tokens + 7,
  };
  return JSON.stringify({ candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }], usageMetadata });
}

const google = {
  serves: /:streamGenerateContent/,
  tools: (body) =>
    (body.tools ?? []).flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => ({ name }))),
  history: (body) => body.contents,
  reply: (step) => `data: ${geminiReply(step)}\n\n`,
};

export const APIS = [anthropic, openai, google];
