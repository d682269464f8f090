// JSON as it was written. JSON.parse would round 9007199254740993, and a person
// must see what they approve.

import {h} from './dom.js';

const opens = token => token === '{' || token === '[';
const closes = token => token === '}' || token === ']';

// parseConfirmations reads a page, and leaves each item's params and request as a list of tokens.
export function parseConfirmations(body) {
  const itemDepth = 3, outer = [];
  let depth = 0, kept = null;
  for (const [token] of body.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g)) {
    depth += opens(token) - closes(token);
    (kept ?? outer).push(token);
    if (depth !== itemDepth) continue;
    if (kept) {
      outer.push(JSON.stringify(kept));
      kept = null;
    } else if (token === ':' && ['"params"', '"request"'].includes(outer.at(-2))) {
      kept = [];
    }
  }
  return JSON.parse(outer.join(''));
}

// showJSON indents tokens. Each string is isolated, so that right-to-left text cannot reorder its neighbours.
export function showJSON(tokens) {
  let depth = 0;
  const newLine = () => h('span', {}, h('br'), '  '.repeat(depth));
  return h('pre', {}, tokens.map((token, i) => {
    if (opens(token)) return closes(tokens[i + 1]) ? token : (depth++, [token, newLine()]);
    if (closes(token)) return opens(tokens[i - 1]) ? token : (depth--, [newLine(), token]);
    if (token === ',') return [token, newLine()];
    if (token === ':') return ': ';
    return h('bdi', {className: tokens[i + 1] === ':' ? 'name' : 'value', dir: 'ltr'}, token);
  }));
}

// onlyParams reports whether a request says nothing but its skill and parameters.
export function onlyParams(tokens) {
  const within = (object, ...names) => Object.keys(object ?? {}).every(name => names.includes(name));
  const request = JSON.parse(tokens.join('')), parts = request.message?.parts ?? [];
  return within(request, 'message') && within(request.message, 'role', 'parts') &&
    parts.length === 1 && within(parts[0], 'data') && within(parts[0].data, 'skill', 'params');
}
