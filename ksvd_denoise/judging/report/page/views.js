// What the page holds. The viewer's scripts are joined into one, and this comes first.
"use strict";

const element = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const [form, stage, canvas] = ["viewer", "stage", "canvas"].map(element);

// A view is a slice of a layer, or a side view, whose `cut` names the axis that runs down.
// Its first piece covers all of it. Any further pieces are windows of true pixels, and the first is then reduced.
const views = [...document.querySelectorAll(".view")].map(({ dataset, children }) => ({
  width: Number(dataset.width),
  height: Number(dataset.height),
  layer: Number(dataset.layer),
  index: JSON.parse(dataset.index ?? "[]"),
  cut: dataset.cut ?? "",
  caption: dataset.caption ?? "",
  corner: [dataset.left ?? 0, dataset.top ?? 0].map(Number),
  reduction: Number(dataset.reduction),
  brightness: Number(dataset.brightness),
  reach: Number(dataset.reach),
  note: dataset.note,
  pieces: [...children].map((piece) => ({
    box: piece.dataset.box.split(",").map(Number), // left, top, width, height
    image: (side) => piece.querySelector(`.${side}`),
  })),
}));

let view = views[0];
