// Runs before a served page's own scripts. Wherever they would take the visitor, it is to the
// saved copy. Loads need no help, as the page's content policy refuses those from elsewhere.
(() => {
  const prefix = new URL(".", document.currentScript.src).href;
  // A framework that takes over the page expects to find only its own elements.
  document.currentScript.remove();

  const local = (address) => {
    const url = URL.canParse(address, document.baseURI) && new URL(address, document.baseURI);
    if (!url || !/^https?:$/.test(url.protocol) || url.origin === location.origin) return address;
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
