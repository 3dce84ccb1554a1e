// Redrawing in place, so that scrolling, focus, a selection and a click that is under way all survive.

import { nodesOf } from "./dom.js";
import { groupBy } from "./values.js";

/** @param {Node} node */
function identityOf(node) {
  return node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.key}` : node.nodeName;
}

/** @param {Element} kept @param {Element} fresh */
function copyAttributes(kept, fresh) {
  for (const name of kept.getAttributeNames().filter((name) => !fresh.hasAttribute(name))) {
    kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) !== value) {
      kept.setAttribute(name, value);
    }
  }
}

/** @param {Node} kept @param {Node} fresh */
function update(kept, fresh) {
  if (kept instanceof Element && fresh instanceof Element) {
    copyAttributes(kept, fresh);
    patch(kept, [...fresh.childNodes]);
  } else if (kept.nodeValue !== fresh.nodeValue) {
    kept.nodeValue = fresh.nodeValue;
  }
  return kept;
}

/**
 * Like fill, but a node that is there already stands in for a new one of the same tag and `data-key`. It
 * keeps its own listeners, so two elements that would act differently need different keys.
 * @param {Element} parent
 * @param {Content[]} children
 */
export function patch(parent, ...children) {
  const unclaimed = groupBy([...parent.childNodes], identityOf);
  const wanted = nodesOf(children).map((fresh) => {
    const kept = unclaimed.get(identityOf(fresh))?.shift();
    return kept === undefined ? fresh : update(kept, fresh);
  });
  for (const node of [...unclaimed.values()].flat()) {
    node.remove();
  }
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) {
      next = node.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}
