// Connects the views that Python gives to the parts of the page that draw them.

import { showAnswer } from "./answer.js";
import { isSaved } from "./api.js";
import { showArithmetic } from "./arithmetic.js";
import { drawCharts } from "./charts.js";
import { showChoice } from "./choosing.js";
import { darkMode } from "./colours.js";
import { showControls } from "./controls.js";
import "./dropping.js";
import { showEditing } from "./editing.js";
import { showFigure } from "./figure.js";
import "./gestures.js";
import { showLayer } from "./layer.js";
import { showLesson } from "./lesson.js";
import { draw, onView, refresh } from "./loader.js";
import { showPanels } from "./panels.js";
import { showRoles } from "./roles.js";
import { showRounds } from "./rounds.js";
import { showTraining } from "./training.js";

document.body.classList.toggle("saved", isSaved);
const words = [showPanels, showLesson, showRoles, showArithmetic, showLayer, showControls, showRounds];
const drawings = [showFigure, showChoice, showEditing, drawCharts, showAnswer, showTraining]; // they need to know the room that is left
for (const part of [...words, ...drawings]) onView(part);
darkMode.addEventListener("change", draw);
refresh();
