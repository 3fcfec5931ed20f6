// The page as HTML, with what it went to and what it loaded added as elements. Null if too long.
(url, went, links, embeds, longest) => {
  const FEW_LETTERS = 100;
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
  const root = copy(document.documentElement);
  const head = root.querySelector("head") ?? root;
  head.append(...[...document.adoptedStyleSheets].map(styleOf));

  // After a pushState, relative links start from the new address.
  if (document.URL !== url) head.prepend(make("base", { href: document.baseURI }));
  // In a saved copy they would build the page a second time, and without its data.
  const policy = { httpEquiv: "Content-Security-Policy", content: "script-src 'none'" };
  head.prepend(make("meta", policy));
  // A page that has next to nothing to say before it leaves is a redirect.
  const onward = went.instead.find((href) => href.startsWith("http") && href !== url);
  if (onward && (document.body?.innerText ?? "").length <= FEW_LETTERS) {
    head.append(make("meta", { httpEquiv: "refresh", content: `0;url=${onward}` }));
  }
  for (const href of [...went.instead, ...went.beside, ...links]) root.append(make("a", { href }));
  for (const href of embeds) root.append(make("link", { rel: "preload", href }));
  const html = "<!DOCTYPE html>" + root.outerHTML;
  return html.length > longest ? null : html;
}
