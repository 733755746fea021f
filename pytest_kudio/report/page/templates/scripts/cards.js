// The failures' cards. Only those near the screen hold audio and pictures.

const cards = [...document.querySelectorAll("article")];

function playerOf(card) {
  const element = card?.querySelector(".clip:not([hidden]) .player");
  return element && Player.of(element);
}

function heightInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0);
}

// The card that holds the focus, unless that has been scrolled away. A card that has the focus itself counts by its top.
function focusedCard() {
  const focused = document.activeElement;
  const card = focused.closest("article");
  return card && heightInView(focused === card ? card.firstElementChild : focused) > 0 ? card : null;
}

function cardInView() {
  return focusedCard() ?? cards.reduce((best, card) => (heightInView(card) > (best ? heightInView(best) : 0) ? card : best), null);
}

const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => Player.of(target).draw()));

function attend(card, isNear) {
  for (const element of card.querySelectorAll(".player")) {
    if (isNear && !element.closest("[hidden]")) {
      Player.of(element).load();
      resized.observe(element);
    } else if (Player.all.has(element) && Player.playing?.element !== element) {
      Player.of(element).unload();
      resized.unobserve(element);
    }
  }
}

const nearness = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => attend(target, isIntersecting)),
  { rootMargin: "200px" },
);
cards.forEach((card) => nearness.observe(card));

document.addEventListener("click", ({ target }) => {
  const tab = target.closest(".tabs button");
  if (!tab) return;
  const card = tab.closest("article");
  const clips = card.querySelectorAll(".clip");
  playerOf(card).pause();
  card.querySelectorAll(".tabs button").forEach((other, at) => {
    other.ariaPressed = other === tab;
    clips[at].hidden = other !== tab;
  });
  attend(card, true);
});

addEventListener("pagehide", () => Player.playing?.pause());

// A browser restores a place in pixels, but cards that have not been shown only guess their height.
addEventListener("beforeunload", () => (history.scrollRestoration = location.hash ? "manual" : "auto"));
addEventListener("pageshow", ({ persisted }) => {
  if (history.scrollRestoration === "auto") return;
  if (!persisted) document.querySelector(":target")?.scrollIntoView();
  setTimeout(() => (history.scrollRestoration = "auto"));
});
