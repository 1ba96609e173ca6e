// This installation's addresses, from the page's head.
export const config = document.querySelector('meta[name="bazaarghost"]').dataset;

export const pageLink = (parameters) => `?${new URLSearchParams(parameters)}`;

// A name whose end was covered is nobody's, so it leads to a search for the names that start so.
export const nameLink = (name, isCovered) => pageLink(isCovered ? { q: name } : { player: name });

// Null where the site has no server of ours.
export const serverLink = (path, parameters) => (config.server ? new URL(config.server + path + pageLink(parameters), location).href : null);

// A static host cannot describe one page to Discord, so its shared links pass through our server.
export function shareLink(parameters) {
  const viaServer = config.server.startsWith("http") ? `${config.server}share` : "";
  return new URL(viaServer + pageLink(parameters), location).href;
}
