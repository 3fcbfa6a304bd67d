import { SOUNDS, audio, play } from "./sounds.js";

const LATE_MS = 1000; // an event this late is dropped
const LOST_MS = 2000;
const PICTURE_MS = 200;
const RESULT_MS = 3000;
const byId = (id) => document.getElementById(id);

// Everything from the rig goes in as text, never as markup.
function put(element, text, tone = "") {
  if (element.textContent !== text) element.textContent = text;
  if (element.className !== tone) element.className = tone;
  return element;
}

function announce(state, detail) {
  if (byId("banner").dataset.state !== state) document.title = byId("banner").dataset.state = state;
  put(byId("state"), state);
  put(byId("detail"), detail);
}

function fill(bar, value, max) {
  bar.hidden = !max;
  bar.value = max ? value / max : 0;
}

let resultUntil = 0;

function show(view) {
  // IDLE follows a result at once, so the result stays up for a moment.
  if (["SAVED", "REJECTED", "DISCARDED"].includes(view.state)) resultUntil = Date.now() + RESULT_MS;
  else if (view.state !== "IDLE" || view.detail) resultUntil = 0;
  if (view.doomed) announce("WILL BE REJECTED", view.reason);
  else if (Date.now() < resultUntil) announce(view.verdict, view.reason);
  else if (view.grip_again && view.state !== "UNAVAILABLE") announce("GRIP AGAIN", `${view.state}: release Grip and press it again`);
  else if (view.obstacle && view.state !== "UNAVAILABLE") announce(view.state, `Held back: ${view.obstacle}`);
  else announce(view.state, view.detail);

  const short = view.elapsed_s !== null && view.limit_s - view.elapsed_s <= 10;
  put(byId("time"), `${view.elapsed_s === null ? "–" : Math.floor(view.elapsed_s)} / ${view.limit_s ?? "–"} s`, short ? "wait" : "");
  fill(byId("time-bar"), view.elapsed_s, view.limit_s);
  put(byId("gripper"), view.gripper, { moving: "wait", stuck: "bad", failed: "bad", unknown: "bad" }[view.gripper] ?? "good");
  put(byId("saved"), (view.saved || "–") + (view.goal ? ` / ${view.goal}` : ""), view.goal && view.saved >= view.goal ? "good" : "");
  fill(byId("saved-bar"), Number(view.saved), view.goal);
  put(byId("room"), view.takes_left && `Disk space for ${view.takes_left} episodes`);
  put(byId("verdict"), view.verdict || "none yet", view.verdict.endsWith("REJECTED") ? "bad" : view.verdict === "SAVED" ? "good" : "");
  put(byId("reason"), view.reason);
  put(byId("labels"), ["task", "operator", "scene"].map((key) => `${key}: ${view[key] || "–"}`).join("\n"));
  const rows = children(byId("nodes"), view.nodes.length, () => document.createElement("li"));
  view.nodes.forEach((node, index) => put(rows[index], `${node.name}: ${node.text}`, node.ok ? "good" : "bad"));
  const figures = children(byId("cameras"), view.cameras.length, newFigure);
  view.cameras.forEach((name, index) => put(figures[index].lastChild, name));
}

function children(parent, count, make) {
  if (parent.children.length !== count) parent.replaceChildren(...Array.from({ length: count }, make));
  return parent.children;
}

function newFigure() {
  const figure = Object.assign(document.createElement("figure"), { className: "blank" });
  figure.append(Object.assign(document.createElement("canvas"), { width: 320, height: 240 }), document.createElement("figcaption"));
  return figure;
}

async function refresh(figure) {
  const canvas = figure.firstChild;
  try {
    const reply = await fetch(`preview/${figure.lastChild.textContent}`, { signal: AbortSignal.timeout(LOST_MS) });
    const picture = await createImageBitmap(await reply.blob()); // throws if the camera has none
    Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
    picture.close();
    figure.className = "";
  } catch {
    canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
    figure.className = "blank";
  }
}

async function refreshPictures() {
  const pause = new Promise((resolve) => setTimeout(resolve, PICTURE_MS));
  if (live && !document.hidden) await Promise.all([...byId("cameras").children].map(refresh));
  pause.then(refreshPictures);
}

function sound(name, cutIn) {
  play(name, cutIn);
  for (const button of byId("sounds").children) button.classList.toggle("last", button.name === name);
}

let source = null;
let live = false;
let heardAt = 0;

function lose() {
  if (live) sound("unavailable");
  live = false;
  announce("RIG LOST", "This page has lost the rig, and keeps trying. Is act up running?");
}

function connect() {
  source?.close();
  source = new EventSource("events");
  heardAt = performance.now();
  let quickestMs = Infinity; // the two clocks differ by this, plus the quickest delivery
  source.onerror = lose;
  source.onmessage = ({ data }) => {
    const view = JSON.parse(data);
    const delayMs = Date.now() - view.sent_s * 1000;
    quickestMs = Math.min(quickestMs, delayMs);
    if (delayMs - quickestMs > LATE_MS) return connect(); // the page was stalled: drop what piled up
    live = true;
    heardAt = performance.now();
    for (const cue of view.cues) sound(cue);
    show(view);
  };
}

let checkedAt = performance.now();
setInterval(() => {
  const now = performance.now();
  const stalled = now - checkedAt > LOST_MS && !document.hidden; // then the silence was this page's own
  checkedAt = now;
  if (now - heardAt < LOST_MS) return;
  if (!stalled) lose();
  connect();
}, 250);

for (const [name, { label }] of Object.entries(SOUNDS)) {
  const onclick = () => audio.resume().then(() => sound(name, true));
  byId("sounds").append(Object.assign(document.createElement("button"), { name, textContent: label, onclick }));
}
audio.onstatechange = () => (byId("muted").hidden = audio.state === "running");
audio.onstatechange();
for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => audio.resume());
connect();
refreshPictures();
