// Collects what a page shows as it is scrolled and taken through its routes, and gives it as HTML.
globalThis.snapshot = (() => {
  const FEW_LETTERS = 100;
  const BLOCKS =
    "address,article,aside,blockquote,details,div,dl,fieldset,figure,footer,form,h1,h2,h3,h4,h5," +
    "h6,header,li,main,nav,ol,p,pre,section,table,tbody,tr,ul";
  // Nothing runs or loads in this document.
  const inert = document.implementation.createHTMLDocument();
  const make = (tag, attributes) => Object.assign(inert.createElement(tag), attributes);
  const rulesOf = (sheet) => [...sheet.cssRules].map((rule) => rule.cssText).join("\n");
  const styleOf = (sheet) => make("style", { textContent: rulesOf(sheet).replaceAll("</", "<\\/") });

  // Shadow trees are written out where they are shown, or their text would be missed.
  const copy = (node) => {
    // Styling libraries add their rules to the sheet of an empty element.
    if (node instanceof HTMLStyleElement && node.sheet && !node.textContent) {
      return Object.assign(styleOf(node.sheet), { media: node.media });
    }
    // A frame with no address of its own cannot be crawled as a page.
    const inner = node instanceof HTMLIFrameElement ? node.contentDocument?.body : null;
    const isInlined = Boolean(inner?.innerText.trim());
    const twin = isInlined ? make("div") : inert.importNode(node, false);
    const parent = isInlined ? inner : (node.shadowRoot ?? node);
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    for (const child of slotted.length ? slotted : parent.childNodes) {
      if (child.localName !== "noscript") twin.appendChild(copy(child));
    }
    return twin;
  };

  // The paragraphs, rows and the like under an element, each with what it says and refers to.
  const blocksOf = (element) =>
    [...element.childNodes].flatMap((node) => {
      const isParent = node.localName !== "tr" && node.querySelector?.(BLOCKS);
      const hasOwnText = [...node.childNodes].some((c) => c.nodeType === 3 && c.data.trim());
      if (isParent && !hasOwnText) return blocksOf(node);
      const inside = node.querySelectorAll ? [node, ...node.querySelectorAll("[href],[src]")] : [];
      const targets = inside.map((each) => each.getAttribute("href") ?? each.getAttribute("src"));
      const content = (node.nodeType === 8 ? "" : node.textContent.trim()) + targets.join("");
      return content ? [{ node, content }] : [];
    });
  // Take the blocks that are known out of a view, and make the rest known.
  const prune = (view, known) => {
    const blocks = blocksOf(view);
    for (let { node, content } of blocks) {
      if (!known.has(content)) continue;
      while (node.parentNode !== view && node.parentNode.childElementCount === 1) {
        if (blocksOf(node.parentNode).length > 1) break;
        node = node.parentNode;
      }
      node.remove();
    }
    for (const { content } of blocks) known.add(content);
    return view;
  };
  const bodyAsSection = () => {
    const section = make("section");
    if (document.body) section.append(...copy(document.body).childNodes);
    return section;
  };

  let root, base, isEmpty;
  let known = new Set();
  let views = [];
  return {
    // Keep what the page shows now, as far as it is new. A link to the route will lead there.
    keep(route) {
      const view = prune(bodyAsSection(), known);
      if (route) view.id = route.slice(1);
      if (route || blocksOf(view).length) views.push(view);
    },

    // Take the page as it is now for the page itself.
    take() {
      root = copy(document.documentElement);
      base = { url: document.URL.split("#")[0], href: document.baseURI };
      isEmpty = (document.body?.innerText ?? "").length <= FEW_LETTERS;
      known = new Set(blocksOf(root.querySelector("body") ?? root).map(({ content }) => content));
      // A long list may hold only the rows in view. Less than that was a "Loading" and its like.
      views = views.map((view) => prune(view, known));
      const lost = views.flatMap(blocksOf).map(({ content }) => content);
      if (lost.join("").length <= FEW_LETTERS) views = [];
    },

    // The HTML, with what the page went to and loaded added as elements. Null if it is too long.
    html(url, went, links, embeds, longest) {
      const head = root.querySelector("head") ?? root;
      head.append(...[...document.adoptedStyleSheets].map(styleOf));
      const shown = views.filter((view) => view.id || blocksOf(view).length);
      (root.querySelector("body") ?? root).append(...shown);

      // After a pushState, relative links start from the new address.
      if (base.url !== url) head.prepend(make("base", { href: base.href }));
      // In a saved copy they would build the page a second time, and without its data.
      const policy = { httpEquiv: "Content-Security-Policy", content: "script-src 'none'" };
      head.prepend(make("meta", policy));
      // A page that has next to nothing to say before it leaves is a redirect.
      const onward = went.instead.find((href) => href.startsWith("http") && href !== url);
      if (onward && isEmpty) {
        head.append(make("meta", { httpEquiv: "refresh", content: `0;url=${onward}` }));
      }
      for (const href of [...went.instead, ...went.beside, ...links]) root.append(make("a", { href }));
      for (const href of embeds) root.append(make("link", { rel: "preload", href }));
      const html = "<!DOCTYPE html>" + root.outerHTML;
      return html.length > longest ? null : html;
    },
  };
})();
undefined;
