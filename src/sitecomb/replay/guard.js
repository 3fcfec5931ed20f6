// Runs before a served page's own scripts. Wherever they would take the visitor, it is to the
// saved copy. Loads need no help, as the page's content policy refuses those from elsewhere.
(() => {
  const prefix = new URL(".", document.currentScript.src).href;
  // A framework that takes over the page expects to find only its own elements.
  document.currentScript.remove();
  // For the same reason the bar leaves the body, before any deferred script runs.
  const moveBar = () => {
    const ends = [document.lastChild, document.documentElement.lastChild];
    const comment = ends.find((node) => node?.data?.startsWith("<sitecomb-bar"));
    const spare = document.createElement("div");
    spare.setHTMLUnsafe?.(comment?.data ?? "");
    comment?.remove();
    const bar = document.querySelector("sitecomb-bar") ?? spare.firstChild;
    if (bar) document.documentElement.append(bar);
  };
  document.addEventListener("readystatechange", moveBar, { once: true });

  // Every port of a host shares its cookies, so a site's are kept in its own origin's storage.
  const JAR = "sitecomb-cookies";
  const jar = () => new Map(JSON.parse(localStorage.getItem(JAR) ?? "[]"));
  const isLive = ([, [, expires]]) => expires === null || expires > Date.now();
  Object.defineProperty(Document.prototype, "cookie", {
    configurable: true,
    get: () => [...jar()].filter(isLive).map(([, [pair]]) => pair).join("; "),
    set(text) {
      const pair = String(text).split(";")[0].trim();
      const age = /;\s*max-age\s*=\s*(-?\d+)/i.exec(text)?.[1];
      const date = Date.parse(/;\s*expires\s*=([^;]*)/i.exec(text)?.[1]);
      const expires = age ? Date.now() + 1000 * age : Number.isNaN(date) ? null : date;
      const cookies = jar().set(pair.split("=")[0].trim(), [pair, expires]);
      localStorage.setItem(JAR, JSON.stringify([...cookies].filter(isLive)));
    },
  });
  delete window.cookieStore;

  const local = (address) => {
    const url = URL.canParse(address, document.baseURI) && new URL(address, document.baseURI);
    if (!url || !/^(http|ftp|dav)s?:$/.test(url.protocol) || url.origin === location.origin) return address;
    return `${prefix}${url.protocol.slice(0, -1)}/${url.host}${url.pathname}${url.search}${url.hash}`;
  };
  window.navigation?.addEventListener("navigate", (event) => {
    const { url } = event.destination;
    if (local(url) === url || !event.cancelable) return;
    event.preventDefault();
    setTimeout(() => location.assign(local(url)));
  });
  const open = window.open;
  window.open = (url, ...rest) => open(url && local(url), ...rest);
  // A link may open in another tab, where no event tells of it.
  for (const type of ["click", "auxclick", "contextmenu"]) {
    const relink = (event) => {
      const link = event.composedPath().find((node) => node.matches?.("a[href], area[href]"));
      const href = link?.getAttribute("href");
      if (link && local(href) !== href) link.setAttribute("href", local(href));
    };
    addEventListener(type, relink, true);
  }
  // No content policy covers it.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;
})();
