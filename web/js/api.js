import { config } from "./config.js";

const TIMEOUT_MS = 15_000;

// Its message is fit to show. `refused` means that the request itself was at fault.
export class ApiError extends Error {
  constructor(message, refused = false) {
    super(message);
    this.refused = refused;
  }
}

// The arguments of `fetch`, as plain data that can be kept for later.
export const requestFor = (name, parameters) => ({
  url: new URL(`${config.api}rest/v1/rpc/${name}`, location).href,
  options: {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(config.key && { apikey: config.key }) },
    body: JSON.stringify(parameters),
    credentials: "omit",
  },
});

export async function rpc(name, parameters = {}) {
  const { url, options } = requestFor(name, parameters);
  let response, body;
  try {
    response = await fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
    body = await response.json();
  } catch {
    throw new ApiError("We couldn't reach the search. Check your connection, then try again.");
  }
  if (response.ok) return body;
  if (/^22/.test(body?.code)) throw new ApiError(body.message, true);
  if (body?.code === "PT429") throw new ApiError(body.message);
  throw new ApiError("The search isn't answering just now. Try again in a moment.");
}

export async function allStreamers() {
  const size = 500;
  const streamers = [];
  for (let page = null; page === null || page.length === size; streamers.push(...page)) {
    page = await rpc("list_streamers", { page_size: size, after: streamers.at(-1)?.id ?? "" });
  }
  return streamers.sort((a, b) => a.display_name.localeCompare(b.display_name));
}

let knownCards;
export const allCards = async () => (knownCards ??= await rpc("list_cards"));

export async function allMatchupsOf(vodId) {
  const size = 1000;
  const matchups = [];
  for (let page = null; page === null || page.length === size; matchups.push(...page)) {
    page = await rpc("vod_matchups", { id: vodId, page_size: size, after: matchups.at(-1)?.cursor ?? "" });
  }
  return matchups;
}
