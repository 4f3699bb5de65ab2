// Connects the state to the parts of the page that draw it.

import { isSaved } from "./api.js";
import { showArithmetic } from "./arithmetic.js";
import { drawCharts } from "./charts.js";
import { showControls, showSources } from "./controls.js";
import { showEditing } from "./editing.js";
import { show } from "./figure.js";
import {} from "./files.js";
import {} from "./gestures.js";
import { showLesson } from "./lesson.js";
import { onChange, refresh, start } from "./store.js";

document.body.classList.toggle("saved", isSaved);
showSources(start.sources);
for (const part of [showArithmetic, showControls, showLesson, show, showEditing, drawCharts]) onChange(part);
refresh();
