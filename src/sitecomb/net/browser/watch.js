// Runs before a page's own scripts. It tells when they are done, and keeps the page where it is.
(() => {
  const LONGEST_TIMER = 3000;
  const timers = new Set();
  const links = [];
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
    if (!event.formData) links.push(event.destination.url);
    event.preventDefault();
  });
  window.open = (url) => {
    if (url) links.push(String(url));
    return null;
  };
  history.back = history.go = () => {};
  // It would announce this machine by multicast, which takes neither a proxy nor a resolver.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  const isBusy = () => {
    const was = hasChanged;
    hasChanged = false;
    return was || timers.size > 0 || document.readyState !== "complete";
  };
  Object.defineProperty(window, "__sitecomb", { value: { isBusy, links } });
})();
