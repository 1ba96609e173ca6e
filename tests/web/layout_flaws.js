// What lies outside its box, over its neighbour, or across two lines though it is one word.
() => {
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const spilling = shown(".button").filter((each) => each.scrollWidth > each.clientWidth + 1);
  const flaws = spilling.map((each) => `spills: ${each.textContent}`);

  const controls = shown(".toolbar > .button, .toolbar summary, .actions > *");
  for (const one of controls) {
    for (const other of controls.filter((each) => each !== one)) {
      const [a, b] = [one.getBoundingClientRect(), other.getBoundingClientRect()];
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 1 && down > 1) flaws.push(`overlaps: ${one.textContent}`);
    }
  }

  for (const text of shown(".stats dt, .stats dd").map((each) => each.firstChild)) {
    for (const word of text.data.matchAll(/\w+/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (range.getClientRects().length > 1) flaws.push(`split: ${word[0]}`);
    }
  }
  return document.documentElement.scrollWidth > innerWidth ? [...flaws, "too wide"] : flaws;
}
