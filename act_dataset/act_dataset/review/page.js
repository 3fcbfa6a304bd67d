const episodes = [...document.querySelectorAll("article")];
const search = document.querySelector("input");

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const episode of episodes) {
    const text = episode.querySelector("header").textContent.toLowerCase();
    episode.hidden = !words.every((word) => text.includes(word));
  }
  for (const group of document.querySelectorAll("main section")) {
    group.hidden = !group.querySelector("article:not([hidden])");
  }
  document.getElementById("no-match").hidden = episodes.some((episode) => !episode.hidden);
}

search?.addEventListener("input", filter);

// A link must not lead to an episode that the filter hides.
document.addEventListener("click", ({ target }) => {
  if (target.closest(".lengths a, nav a")) {
    search.value = "";
    filter();
  }
});

// Pointing at a plot or a frame shows that moment in every plot, and which frame is nearest.
for (const episode of episodes) {
  episode.addEventListener("pointermove", ({ target, clientX }) => {
    const picture = target.closest("svg, img");
    if (!picture) return;
    const box = picture.getBoundingClientRect();
    const labels = [...episode.querySelectorAll(".times span")];
    const times = labels.map((label) => parseFloat(label.textContent));
    const across = Math.min(Math.max((clientX - box.left) / box.width, 0), 0.999);
    const seconds = Number(episode.dataset.seconds);
    const time = picture.matches("img") ? times[Math.floor(across * times.length)] : across * seconds;
    const distances = times.map((other) => Math.abs(other - time));
    const nearest = distances.indexOf(Math.min(...distances));
    labels.forEach((label, index) => label.classList.toggle("near", index === nearest));
    episode.style.setProperty("--at", `${Math.min((100 * time) / seconds, 100)}%`);
  });
  episode.addEventListener("pointerleave", () => {
    episode.style.removeProperty("--at");
    episode.querySelector(".near")?.classList.remove("near");
  });
}
