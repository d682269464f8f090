// Signs and verifies with jose and the A2A JavaScript SDK, for node_test.go.
// The argument names an operation; its input and output are JSON.
import { json } from 'node:stream/consumers';
import { canonicalizeAgentCard, generateAgentCardSignature, verifyAgentCardSignature } from '@a2a-js/sdk';
import * as jose from 'jose';

const typ = 'biam-delegation+jwt';
console.debug = () => {}; // the SDK prints each signature that fails

// RFC 8785 is JSON.stringify with members in order.
function canonical(value) {
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  return `{${Object.keys(value).sort().map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`)}}`;
}

const passes = (promise) => promise.then(() => true, () => false);

const operations = {
  async verifyCard({ jwksUrl, card }) {
    const keys = jose.createRemoteJWKSet(new URL(jwksUrl));
    const { signatures, ...body } = card;
    const payload = jose.base64url.encode(canonical(body));
    return {
      jose: await passes(jose.flattenedVerify({ ...signatures[0], payload }, keys)),
      sdk: await passes(verifyAgentCardSignature((kid) => keys({ alg: 'ES256', kid }))(card)),
    };
  },

  async verifyToken({ jwksUrl, token, issuer, audience }) {
    const keys = jose.createRemoteJWKSet(new URL(jwksUrl));
    const { payload } = await jose.jwtVerify(token, keys, { typ, issuer, audience, maxTokenAge: '1h' });
    return { person: payload.sub, agent: payload.act.sub, delegate: payload.act.act.sub, scope: payload.scope };
  },

  async sign({ alg, card, issuer, audience }) {
    const { privateKey, publicKey } = await jose.generateKeyPair(alg);
    const header = { alg, kid: 'k', typ: 'JOSE', jku: `${issuer}/jwks.json` };
    const { payload: _, ...signature } = await new jose.FlattenedSign(Buffer.from(canonical(card)))
      .setProtectedHeader(header).sign(privateKey);
    const claims = { tenant_id: 'acme', delegation_id: 'd1', scope: 'a b', act: { sub: 'researcher', act: { sub: 'assistant' } } };
    return {
      jwks: { keys: [{ ...(await jose.exportJWK(publicKey)), kid: 'k', alg }] },
      joseCard: { ...card, signatures: [signature] },
      sdkCard: await generateAgentCardSignature(privateKey, header)(card),
      sdkPayload: JSON.parse(canonicalizeAgentCard(card)),
      token: await new jose.SignJWT(claims).setProtectedHeader({ ...header, typ })
        .setIssuer(issuer).setSubject('alice').setAudience(audience).setJti('t1')
        .setIssuedAt().setNotBefore('0s').setExpirationTime('5m').sign(privateKey),
    };
  },
};

console.log(JSON.stringify(await operations[process.argv[2]](await json(process.stdin))));
