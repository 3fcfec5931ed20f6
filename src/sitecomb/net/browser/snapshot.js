// The page as HTML, with what it went to and what it loaded added as elements. Null if too long.
(url, links, embeds, longest) => {
  // Nothing runs or loads in this document.
  const inert = document.implementation.createHTMLDocument();

  // Shadow trees are written out where they are shown, or their text would be missed.
  const copy = (node) => {
    const twin = inert.importNode(node, false);
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) {
      if (child.localName !== "noscript") twin.appendChild(copy(child));
    }
    return twin;
  };
  const root = copy(document.documentElement);
  const make = (tag, attributes) => Object.assign(inert.createElement(tag), attributes);

  // After a pushState, relative links start from the new address.
  if (document.URL !== url) root.prepend(make("base", { href: document.baseURI }));
  for (const href of links.flat()) root.append(make("a", { href }));
  for (const href of embeds) root.append(make("link", { rel: "preload", href }));
  const html = "<!DOCTYPE html>" + root.outerHTML;
  return html.length > longest ? null : html;
}
