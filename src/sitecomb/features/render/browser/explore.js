// Runs before a page's own scripts. It scrolls the page, and takes it to its hash routes.
(() => {
  const FEW_LETTERS = 100;
  // After this many screens on which nothing happened, the rest is passed over to the last one.
  const IDLE_SCREENS = 100;
  const nextFrame = requestAnimationFrame.bind(window);
  const frame = () => new Promise(nextFrame);
  let isWatched = false;
  let letters = 0;

  // Scrolling takes time, and changes nothing unless a script watches for it.
  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    isWatched ||= type === "scroll" || type === "scrollend";
    return listen.call(this ?? window, type, ...rest);
  };
  const observe = IntersectionObserver.prototype.observe;
  IntersectionObserver.prototype.observe = function (target) {
    isWatched = true;
    return observe.call(this, target);
  };
  new MutationObserver((changes) => {
    for (const { type, target, addedNodes } of changes) {
      for (const node of type === "childList" ? addedNodes : [target]) {
        letters += node.textContent.length + 1;
      }
    }
  }).observe(document, { subtree: true, childList: true, characterData: true });

  const elementsUnder = (root) =>
    [...root.querySelectorAll("*")].flatMap((each) =>
      each.shadowRoot ? [each, ...elementsUnder(each.shadowRoot)] : each,
    );
  const scrolls = (element) =>
    element.clientHeight > 0 &&
    element.scrollHeight > element.clientHeight + 1 &&
    (element === document.scrollingElement || /auto|scroll/.test(getComputedStyle(element).overflowY));
  let panes = [];
  let heights = new Map();
  let idle = 0;
  const move = (pane, pixels) => {
    const before = pane.scrollTop;
    pane.scrollBy({ top: pixels, behavior: "instant" });
    return Math.abs(pane.scrollTop - before) >= 1;
  };
  const hasGrown = () => panes.some((pane) => pane.scrollHeight > heights.get(pane));

  const opened = new Set();
  const waiting = new Set();
  const routeOf = (hash) => {
    // Documentation tools write a heading of this very view so.
    const [, rest, id] = hash.match(/^(.*)\?id=([^&]*)$/) ?? [];
    const isHeading = id && [...document.querySelectorAll("[id]")].some((e) => encodeURI(e.id) === id);
    return isHeading ? rest : hash;
  };

  const explorer = {
    // Find what can be scrolled, and say whether that is worth doing.
    findPanes() {
      panes = elementsUnder(document).filter(scrolls);
      heights = new Map(panes.map((pane) => [pane, pane.scrollHeight]));
      letters = idle = 0;
      return panes.length > 0 && (isWatched || [window, document, ...panes].some((e) => e.onscroll));
    },
    hasGrown,
    // Go down by a screen.
    async scroll() {
      const screens = ++idle > IDLE_SCREENS ? 1e6 : 0.9;
      const hasMoved = panes.filter((pane) => move(pane, pane.clientHeight * screens)).length > 0;
      // Observers are told after a frame, so their work is done by the next.
      await frame();
      if (!hasMoved) await frame();
      const hasNews = letters > FEW_LETTERS;
      if (hasNews) letters = idle = 0;
      return { hasMoved, hasNews };
    },
    scrollBack() {
      for (const pane of panes) move(pane, -pane.scrollTop);
    },
    // Note the routes that the page links to now. The crawl takes them all for one URL.
    findRoutes() {
      const page = document.URL.split("#")[0];
      opened.add(routeOf(location.hash.length > 2 ? location.hash : "#/"));
      for (const { href, hash } of document.links) {
        const isRoute = /^#!?\/(?!\?)/.test(hash) && href === page + hash;
        if (isRoute && !/(log|sign)[-_]?(out|off)\b/i.test(hash)) waiting.add(routeOf(hash));
      }
    },
    nextRoute() {
      explorer.findRoutes();
      return [...waiting].find((route) => !opened.has(route));
    },
    open(route) {
      opened.add(route);
      location.hash = route;
    },
  };
  Object.defineProperty(window, "__sitecombExplorer", { value: explorer });
})();
