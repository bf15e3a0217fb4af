"use strict";
// The page reads without its scripts. They are joined into one, with this file first.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

const form = byId("filters");
const toolbar = byId("toolbar");

// Where the part of the window starts that the sticky toolbar does not cover.
const belowToolbar = () => (getComputedStyle(toolbar).position === "sticky" ? toolbar.offsetHeight : 0);
