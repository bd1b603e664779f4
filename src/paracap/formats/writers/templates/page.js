const video = document.querySelector("video");
const fallback = document.querySelector(".fallback");
const timeline = document.querySelector(".timeline");
const paragraph = document.querySelector(".paragraph");
const cards = document.querySelectorAll(".card");
const bars = timeline.children;
const events = [...paragraph.children].map((sentence, index) => ({
  start: Number(sentence.dataset.start),
  end: Number(sentence.dataset.end),
  sentence,
  card: cards[index],
  bar: bars[index],
  views: [sentence, cards[index], bars[index]],
}));

// A seek can land a hair before its target.
const SEEK_SLACK = 0.001;
let chosen;
let current;

// Of overlapping events, the one that the reader chose wins, and otherwise the latest to start.
function eventAt(time) {
  const running = events.filter(({ start, end }) => start - SEEK_SLACK <= time && time < end);
  if (!running.includes(chosen)) chosen = undefined;
  return chosen ?? running.sort((a, b) => b.start - a.start)[0];
}

function show(event, time) {
  timeline.style.setProperty("--played", `${Math.min(100, (100 * time) / timeline.dataset.duration)}%`);
  if (event === current) return;
  current?.views.forEach((view) => view.removeAttribute("aria-current"));
  current = event;
  if (!event) return;
  event.views.forEach((view) => view.setAttribute("aria-current", "true"));
  if (!paragraph.matches(":hover")) paragraph.scrollTop = event.sentence.offsetTop - paragraph.clientHeight / 3;
}

function choose(event) {
  chosen = event;
  show(event, event.start);
  if (video.hidden) showStill(event);
  else video.currentTime = event.start;
}

function showStill(event) {
  const frame = event?.card.querySelector(".frame");
  if (!frame) return;
  fallback.querySelector(".frame")?.remove();
  fallback.prepend(frame.cloneNode(true));
}

// A browser that lacks only the picture's codec plays the sound, and reports no error.
function checkPlayable() {
  if (video.error || (video.readyState && !video.videoWidth)) {
    video.hidden = true;
    fallback.hidden = false;
    showStill(current ?? events[0]);
  }
}

for (const event of events) {
  const thumbnail = event.card.querySelector("img");
  if (thumbnail) event.bar.style.backgroundImage = `url(${thumbnail.src})`;
  event.views.forEach((view) => view.addEventListener("click", () => choose(event)));
  event.card.addEventListener("click", () => document.querySelector(".player").scrollIntoView({ block: "nearest" }));
  event.sentence.addEventListener("keydown", (press) => {
    if (press.key !== "Enter" && press.key !== " ") return;
    press.preventDefault();
    choose(event);
  });
}
video.addEventListener("timeupdate", () => show(eventAt(video.currentTime), video.currentTime));
video.addEventListener("error", checkPlayable);
video.addEventListener("loadedmetadata", checkPlayable);
show(eventAt(0), 0);
checkPlayable();
