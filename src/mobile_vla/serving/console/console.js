"use strict";

const KEYS = {
  KeyW: [1, 0, 0], ArrowUp: [1, 0, 0], KeyS: [-1, 0, 0], ArrowDown: [-1, 0, 0],
  KeyA: [0, 0, 1], ArrowLeft: [0, 0, 1], KeyD: [0, 0, -1], ArrowRight: [0, 0, -1],
  KeyQ: [0, 1, 0], KeyE: [0, -1, 0],
};
const LEFT_BUMPER = 4;
const DEAD_ZONE = 0.15;
const WRONG_KEY = 4403;

const element = (id) => document.getElementById(id);
const held = new Set();
let socket;
let recording = false;

function send(kind, more = {}) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ kind, ...more }));
}

function stick() {
  const pushes = [...held].map((code) => KEYS[code]);
  for (const pad of document.hasFocus() ? navigator.getGamepads?.() ?? [] : []) {
    if (pad?.buttons[LEFT_BUMPER]?.pressed) {
      pushes.push([1, 2, 0].map((axis) => (Math.abs(pad.axes[axis]) > DEAD_ZONE ? -pad.axes[axis] : 0)));
    }
  }
  return [0, 1, 2].map((axis) => Math.max(-1, Math.min(1, pushes.reduce((sum, push) => sum + push[axis], 0))));
}

const steer = () => send("steer", { stick: stick() });

function letGo() {
  held.clear();
  steer();
}

function showState(state) {
  recording = state.recorded !== null;
  element("message").textContent = state.stale ? "The camera has stopped sending pictures." : state.message;
  element("camera").classList.toggle("stale", state.stale);
  element("release").style.visibility = state.stopped ? "visible" : "hidden";
  element("stop").textContent = state.stopped ? "STOPPED" : "STOP";
  element("record").textContent = recording ? `Finish (${state.recorded} frames)` : "Record";
  element("room").textContent = state.room ?? "";
  element("renew").hidden = !state.room;
  element("decisions").replaceChildren();
  for (const { twist, latency_ms, label } of state.decisions) {
    const row = element("decisions").insertRow();
    row.title = label ?? "";
    for (const text of [...twist.map((value) => (Math.round(100 * value) / 100 + 0).toFixed(2)), latency_ms.toFixed(0), label ?? ""]) {
      row.insertCell().textContent = text;
    }
  }
}

function showPictures({ camera, decision }) {
  element("camera").src = camera;
  if (decision === undefined) return;
  element("seen").hidden = !decision;
  element("mapped").hidden = !decision?.world;
  element("label").textContent = decision?.label ?? "";
  if (!decision) return;
  element("map").src = decision.heatmaps;
  element("floor").hidden = !decision.has_floor;
  if (decision.world) element("world").src = decision.world;
}

function connect() {
  socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/console`);
  socket.onopen = () => socket.send(element("key").value);
  socket.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    element("unlock").hidden = true;
    if (news.camera) return showPictures(news);
    showState(news);
    // Answering each state tells the server that someone is here. Unlike a timer, it goes on in a hidden tab.
    steer();
  };
  socket.onclose = ({ code, reason }) => {
    element("unlock").hidden = code !== WRONG_KEY;
    element("camera").classList.add("stale");
    element("record").textContent = "Record";
    element("release").style.visibility = "hidden";
    element("message").textContent = reason || "The connection is lost, and the server stops the robot. Reload to go on.";
  };
}

function stop() {
  send("stop");
  letGo();
}

element("stop").onclick = stop;
element("stop").onpointerdown = stop;
element("release").onclick = () => send("release");
element("renew").onclick = () => send("renew");
element("record").onclick = () => send(recording ? "finish" : "record", { text: element("instruction").value });
element("instruct").onsubmit = (event) => {
  event.preventDefault();
  send("instruct", { text: element("instruction").value });
};
element("unlock").onsubmit = (event) => {
  event.preventDefault();
  connect();
};
addEventListener("keydown", (event) => {
  if (event.code === "Escape") return stop();
  // With a modifier it is a shortcut, and macOS then never reports that the key was let go.
  if (event.ctrlKey || event.metaKey || event.altKey) return letGo();
  if (!(event.code in KEYS) || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  if (event.repeat) return;
  held.add(event.code);
  steer();
});
addEventListener("keyup", (event) => held.delete(event.code) && steer());
addEventListener("blur", letGo);
addEventListener("contextmenu", letGo);
document.addEventListener("visibilitychange", letGo);
connect();
