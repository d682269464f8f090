// Calls of /iam/v1.

import {endSession, objectIn, send, token} from './session.js';

async function call(method, path, input) {
  const headers = {'Content-Type': 'application/json'};
  if (token()) headers.Authorization = `Bearer ${token()}`;
  const {status, body} = await send(`iam/v1/${path}`, {method, headers, body: JSON.stringify(input)});
  if (status === 200) return body;
  const reason = objectIn(body).error?.message ?? `the server answered HTTP ${status}`;
  if (status === 401) endSession(`Your session has ended (${reason}).`);
  throw new Error(`${reason[0].toUpperCase()}${reason.slice(1)}.`);
}

export const get = async path => JSON.parse(await call('GET', path));

export const post = (steps, input) => call('POST', steps.map(encodeURIComponent).join('/'), input);

// all reads every page of a list.
export async function all(path, parse = JSON.parse) {
  const items = [];
  let after = '';
  do {
    const page = parse(await call('GET', `${path}?after=${encodeURIComponent(after)}`));
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}
