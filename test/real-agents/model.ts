import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { until } from '../support/processes.ts';
import { APIS, geminiReply } from './model-apis.ts';

/** One request of an agent, which waits for the test to say what the model does next. */
class Turn {
  #answer;

  constructor(api, url, body, answer) {
    this.tools = api.tools(body);
    this.model = body.model ?? /models\/([^:]+):/.exec(url)?.[1];
    /** The whole conversation, as JSON. */
    this.history = JSON.stringify(api.history(body));
    /** What has come since the model last spoke. */
    const items = api.history(body);
    const spoke = items.findLastIndex(({ role, type }) => role === 'assistant' || role === 'model' || type === 'function_call');
    this.news = JSON.stringify(items.slice(spoke + 1));
    this.#answer = answer;
  }

  say(text) {
    this.#answer({ text });
  }

  /** The provider refuses the request. */
  fail(status, error, headers = {}) {
    this.#answer({ status, error, headers });
  }

  call(pattern, input, extra = {}) {
    const tool = this.tools.find(({ name, namespace = '' }) => pattern.test(`${namespace} ${name}`));
    if (!tool) throw new Error(`No tool matches ${pattern} among ${JSON.stringify(this.tools)}`);
    this.#answer({ tool, input, ...extra });
  }
}

/** A model whose every move a test makes. A Unix socket as its address reaches into a network namespace. */
export class Model {
  /** Takes each request as it comes, with the time at which it began, in place of `next`. */
  onTurn = null;
  /** How many requests with tools it has answered. Titles and summaries are asked for without. */
  answered = 0;
  #turns = [];
  #server = createServer((request, response) => this.#serve(request, response).catch(() => response.destroy()));

  constructor(address) {
    this.#server.listen(address);
  }

  async #serve(request, response) {
    const arrivedAt = performance.now();
    const body = JSON.parse((await readText(request)) || '{}');
    const api = APIS.find(({ serves }) => serves.test(request.url));
    if (!api) {
      const isGemini = /:generateContent/.test(request.url);
      response.writeHead(isGemini ? 200 : 404, { 'content-type': 'application/json' });
      response.end(isGemini ? geminiReply({ text: '<state_snapshot>A summary.</state_snapshot>' }) : '{}');
      return;
    }
    const turn = new Turn(api, request.url, body, ({ status, error, headers, ...step }) => {
      if (error) {
        response.writeHead(status, { 'content-type': 'application/json', ...headers });
        response.end(JSON.stringify({ type: 'error', error }));
        return;
      }
      if (turn.tools.length > 0) this.answered++;
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(api.reply(step, body));
    });
    if (turn.tools.length === 0) turn.say('A summary.');
    else if (this.onTurn) this.onTurn(turn, arrivedAt);
    else this.#turns.push(turn);
  }

  next() {
    return until('the agent to ask its model', () => this.#turns.shift(), 75_000);
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}
