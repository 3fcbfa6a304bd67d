const takes = [...document.querySelectorAll("article")];
const search = document.querySelector("input");

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const take of takes) {
    const text = take.querySelector("header").textContent.toLowerCase();
    take.hidden = !words.every((word) => text.includes(word));
  }
  for (const group of document.querySelectorAll("main section")) {
    group.hidden = !group.querySelector("article:not([hidden])");
  }
  document.getElementById("no-match").hidden = takes.some((take) => !take.hidden);
}

search?.addEventListener("input", filter);

// A link must not lead to a take that the filter hides.
document.addEventListener("click", ({ target }) => {
  if (target.closest(".lengths a, nav a")) {
    search.value = "";
    filter();
  }
});

// Pointing at a plot or a frame shows that moment in every plot, and which frame is nearest.
for (const take of takes) {
  take.addEventListener("pointermove", ({ target, clientX }) => {
    const picture = target.closest("svg, img");
    if (!picture) return;
    const box = picture.getBoundingClientRect();
    const labels = [...take.querySelectorAll(".times span")];
    const times = labels.map((label) => parseFloat(label.textContent));
    const across = Math.min(Math.max((clientX - box.left) / box.width, 0), 0.999);
    const seconds = Number(take.dataset.seconds);
    const time = picture.matches("img") ? times[Math.floor(across * times.length)] : across * seconds;
    const distances = times.map((other) => Math.abs(other - time));
    const nearest = distances.indexOf(Math.min(...distances));
    labels.forEach((label, index) => label.classList.toggle("near", index === nearest));
    take.style.setProperty("--at", `${Math.min((100 * time) / seconds, 100)}%`);
  });
  take.addEventListener("pointerleave", () => {
    take.style.removeProperty("--at");
    take.querySelector(".near")?.classList.remove("near");
  });
}
