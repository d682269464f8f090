// Signing in: OAuth's authorization code grant with PKCE. The token stays in this tab.

const here = location.origin + location.pathname;
// Stacks under different base paths share an origin.
const key = name => `a2agate:${location.pathname}:${name}`;

function take(name) {
  const value = sessionStorage.getItem(key(name));
  sessionStorage.removeItem(key(name));
  return value;
}

const base64url = bytes => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
const random = () => base64url(crypto.getRandomValues(new Uint8Array(32)));

export const token = () => sessionStorage.getItem(key('token'));

// send is fetch with no cookies, no redirects and a deadline.
export async function send(url, options) {
  try {
    const response = await fetch(url, {credentials: 'omit', redirect: 'error', cache: 'no-store', signal: AbortSignal.timeout(20_000), ...options});
    return {status: response.status, body: await response.text()};
  } catch {
    throw new Error(`Cannot reach ${new URL(url, here).host}.`);
  }
}

// signIn leaves for the issuer. Login is the answer of GET /iam/v1/login.
export async function signIn(login) {
  const state = random(), verifier = random();
  sessionStorage.setItem(key('attempt'), JSON.stringify({state, verifier, login}));
  const url = new URL(login.authorizationUrl);
  const parameters = {
    response_type: 'code', client_id: login.clientId, redirect_uri: here, scope: login.scopes.join(' '), audience: login.audience, state,
    code_challenge: base64url(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(verifier))), code_challenge_method: 'S256',
    // The issuer's own session outlives ours, and would let the next person straight in.
    prompt: sessionStorage.getItem(key('prompt')),
  };
  for (const [name, value] of Object.entries(parameters)) if (value) url.searchParams.set(name, value);
  location.assign(url);
}

// finishSignIn trades the code in the address, if there is one, for a token.
export async function finishSignIn() {
  const query = new URLSearchParams(location.search);
  if (!query.has('code') && !query.has('error')) return;
  history.replaceState(null, '', here);
  const attempt = JSON.parse(take('attempt'));
  if (!attempt || attempt.state !== query.get('state')) {
    if (token()) return;
    throw new Error('That sign-in did not start in this tab. Sign in again.');
  }
  const refusal = answer => new Error(`The issuer refused the sign-in: ${answer.error_description ?? answer.error ?? 'it gave no token'}`);
  if (query.has('error')) throw refusal(Object.fromEntries(query));
  const {body} = await send(attempt.login.tokenUrl, {method: 'POST', body: new URLSearchParams({
    grant_type: 'authorization_code', code: query.get('code'), client_id: attempt.login.clientId, redirect_uri: here, code_verifier: attempt.verifier,
  })});
  const answer = objectIn(body);
  if (!answer.access_token) throw refusal(answer);
  take('prompt');
  sessionStorage.setItem(key('token'), answer.access_token);
}

// objectIn reads an answer that a proxy may have replaced with anything.
export function objectIn(body) {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {};
  }
}

// endSession forgets the token, and reloads so that nothing stays on the page.
export function endSession(reason) {
  take('token');
  sessionStorage.setItem(key('reason'), reason);
  location.reload();
}

export const whyEnded = () => take('reason') ?? '';

export function signOut() {
  sessionStorage.setItem(key('prompt'), 'login');
  endSession('');
}
