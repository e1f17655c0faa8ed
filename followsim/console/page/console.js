"use strict";

const SILENCE_MS = 1000;
const NOTICE_MS = 5000;
const DRAG_PX = 10;

const element = (id) => document.getElementById(id);
const canvas = element("picture");
const pen = canvas.getContext("2d");

let socket;
let state = {};
let heard = -Infinity;
let notice = { text: "", until: 0 };
let shown = null; // The picture on the screen, with its number.
let held = null; // One that came during a drag; the picture stands still under the finger.
let press = null;

function send(request) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(request));
}

function connect() {
  socket = new WebSocket(new URL("socket", location.href).href.replace("http", "ws"));
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => (typeof data === "string" ? onText(JSON.parse(data)) : onPicture(data));
  socket.onclose = () => {
    heard = -Infinity;
    shown = held = press = null;
    render();
    setTimeout(connect, 1000);
  };
}

function onText(message) {
  if (message.notice) {
    notice = { text: message.notice, until: performance.now() + NOTICE_MS };
  } else {
    state = message;
    heard = performance.now();
    // A page that nobody can see has no Stop within reach, so it lets the robot halt.
    if (!document.hidden) send({ type: "beat", seen: state.at });
  }
  render();
}

async function onPicture(data) {
  const bitmap = await createImageBitmap(new Blob([data.slice(4)]));
  held = { number: new DataView(data).getUint32(0), bitmap };
  if (!press) showHeld();
}

function showHeld() {
  if (held) {
    shown?.bitmap.close();
    [shown, held] = [held, null];
    [canvas.width, canvas.height] = [shown.bitmap.width, shown.bitmap.height];
    send({ type: "shown" });
  }
  if (shown) pen.drawImage(shown.bitmap, 0, 0);
}

function words(online) {
  if (!online) return ["No connection", "The run has ended or is out of reach."];
  if (!("armed" in state)) return ["Watching", state.choosing ? "Click or drag to choose a person." : ""];
  if (state.armed) return ["Running", "Keep this page in view, or the robot stops."];
  if (!state.chosen) return ["Stopped", "Click the person to follow, or drag a box round them."];
  return ["Stopped", "Check the box, then press Start."];
}

function render() {
  const now = performance.now();
  const online = now - heard < SILENCE_MS;
  const [headline, advice] = words(online);
  const figure = (value, digits, unit) => (value == null ? "–" : `${value.toFixed(digits)} ${unit}`);
  const texts = {
    headline,
    advice: now < notice.until ? notice.text : advice,
    track: state.track ?? "none",
    distance: figure(state.distance, 2, "m"),
    speed: figure(state.speed, 2, "m/s"),
    battery: figure(state.battery, 1, "V"),
    reason: state.reason ?? "–",
  };
  for (const [id, text] of Object.entries(texts)) {
    if (element(id).textContent !== text) element(id).textContent = text;
  }
  element("advice").classList.toggle("notice", now < notice.until);
  document.body.classList.toggle("offline", !online);
  document.body.classList.toggle("armed", online && Boolean(state.armed));
  document.body.classList.toggle("choosing", Boolean(state.choosing));
  element("outrun").hidden = !(online && state.outrun);
  element("buttons").hidden = !("armed" in state);
  element("start").disabled = !(online && state.chosen && !state.armed);
}

function placeOf(event) {
  const box = canvas.getBoundingClientRect();
  const share = (value) => Math.min(Math.max(value, 0), 1);
  return [share((event.clientX - box.left) / box.width), share((event.clientY - box.top) / box.height)];
}

canvas.onpointerdown = (event) => {
  if (!state.choosing || !shown || !event.isPrimary || event.button !== 0) return;
  press = { place: placeOf(event), x: event.clientX, y: event.clientY };
  canvas.setPointerCapture(event.pointerId);
};

canvas.onpointermove = (event) => {
  if (!press || !event.isPrimary) return;
  const [[x0, y0], [x1, y1]] = [press.place, placeOf(event)];
  pen.drawImage(shown.bitmap, 0, 0);
  pen.strokeStyle = "#ecf0f5";
  pen.lineWidth = canvas.width / 300;
  pen.strokeRect(x0 * canvas.width, y0 * canvas.height, (x1 - x0) * canvas.width, (y1 - y0) * canvas.height);
};

canvas.onpointerup = canvas.onpointercancel = (event) => {
  if (!press || !event.isPrimary) return;
  if (event.type === "pointerup") {
    const dragged = Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_PX;
    notice.until = 0;
    send({ type: "choose", picture: shown.number, places: dragged ? [press.place, placeOf(event)] : [press.place] });
  }
  press = null;
  showHeld();
};

const stop = () => send({ type: "stop" });
element("stop").onpointerdown = element("stop").onclick = stop;
element("start").onclick = () => {
  element("start").blur(); // Or the space bar, which means Stop, would press it again.
  send({ type: "start", seen: state.at });
};
document.onkeydown = (event) => {
  if (event.key === " " || event.key === "Escape") {
    event.preventDefault();
    stop();
  }
};

connect();
setInterval(render, 250);
