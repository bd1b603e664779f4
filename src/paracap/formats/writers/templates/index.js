const search = document.querySelector("input");
const status = document.querySelector("[role=status]");
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const videos = [...document.querySelectorAll(".card")].map((card) => ({
  card,
  text: fold(`${card.querySelector("a").textContent} ${card.querySelector("p").textContent} ${card.dataset.words}`),
}));

function filter() {
  const words = fold(search.value).split(/\s+/);
  for (const { card, text } of videos) card.hidden = !words.every((word) => text.includes(word));
  const shown = videos.filter(({ card }) => !card.hidden).length;
  status.textContent = `${shown} of ${videos.length} ${videos.length === 1 ? "video" : "videos"}`;
}

search.addEventListener("input", filter);
// Coming back from a video's page restores the search box without an input event.
window.addEventListener("pageshow", filter);
filter();
