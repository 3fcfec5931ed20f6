// Runs before a page's own scripts. It tells when they are done, and keeps the page where it is.
(() => {
  const LONGEST_TIMER = 3000;
  const timers = new Set();
  const went = { instead: [], beside: [] };
  let hasChanged = false;

  // A timer is waited for until it first fires.
  for (const name of ["setTimeout", "setInterval"]) {
    const start = window[name];
    window[name] = (work, delay, ...values) => {
      const run = typeof work === "function" ? work : () => (0, eval)(work);
      const timer = start(() => {
        timers.delete(timer);
        run.apply(window, values);
      }, delay);
      if (!(delay > LONGEST_TIMER)) timers.add(timer);
      return timer;
    };
  }
  // Frameworks prefetch when the browser is idle, which on a busy machine may be never.
  const later = setTimeout;
  window.requestIdleCallback = (work) =>
    later(() => {
      const end = performance.now() + 50;
      work({ didTimeout: false, timeRemaining: () => Math.max(0, end - performance.now()) });
    });
  window.cancelIdleCallback = (timer) => clearTimeout(timer);
  for (const name of ["clearTimeout", "clearInterval"]) {
    const clear = window[name];
    window[name] = (timer) => {
      timers.delete(timer);
      clear(timer);
    };
  }
  new MutationObserver(() => (hasChanged = true)).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
  });

  // Once a navigation has begun, the rest of the page is not parsed.
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument) return;
    const isDownload = event.downloadRequest !== null;
    if (!event.formData) (isDownload ? went.beside : went.instead).push(event.destination.url);
    event.preventDefault();
  });
  window.open = (url) => {
    if (url) went.beside.push(String(url));
    return null;
  };
  history.back = history.go = () => {};
  // It would announce this machine by multicast, which takes neither a proxy nor a resolver.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  // What may outlive the page is a report on the visit, and nothing waits for its answer.
  const send = fetch;
  window.fetch = (resource, options) =>
    options?.keepalive && options.body ? Promise.reject(new TypeError()) : send(resource, options);
  // The text of a closed shadow tree is shown like any other.
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    return attach.call(this, { ...options, mode: "open" });
  };

  const isBusy = () => {
    const was = hasChanged;
    hasChanged = false;
    return was || timers.size > 0 || document.readyState !== "complete";
  };
  Object.defineProperty(window, "__sitecomb", { value: { isBusy, went } });
})();
