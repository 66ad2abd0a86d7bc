/** The whole API. Each feature lists its routes in its own folder, and lib/server/http/api.ts answers them. */
const answer = (request: Request) => globalThis.seawall.answerApi(request);

export const GET = answer;
export const HEAD = answer;
export const POST = answer;
export const PUT = answer;
export const PATCH = answer;
export const DELETE = answer;
export const OPTIONS = answer;
