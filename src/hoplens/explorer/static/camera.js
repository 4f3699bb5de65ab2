// Between the layout's coordinates and the screen's pixels.

export class Camera {
  scale = 1;
  x = 0;
  y = 0;
  zoom = 1; // relative to the fitted view
  #bounds;
  #size;

  fit(points, width, height, margin) {
    let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
    for (let i = 0; i < points.length; i += 2) {
      [left, right] = [Math.min(left, points[i]), Math.max(right, points[i])];
      [top, bottom] = [Math.min(top, points[i + 1]), Math.max(bottom, points[i + 1])];
    }
    const room = [width - 2 * margin - 60, height - 2 * margin - 70 - (margin > 20 ? 30 : 0)].map((size) => Math.max(size, 40));
    this.scale = Math.min(room[0] / Math.max(right - left, 0.2), room[1] / Math.max(bottom - top, 0.2));
    this.x = width / 2 - 16 - (this.scale * (left + right)) / 2;
    this.y = height / 2 - (margin > 20 ? 2 : -2) - (this.scale * (top + bottom)) / 2;
    this.zoom = 1;
    [this.#bounds, this.#size] = [[left, top, right, bottom], [width, height]];
  }

  toScreen = (x, y) => [this.x + this.scale * x, this.y + this.scale * y];
  toLayout = (x, y) => [(x - this.x) / this.scale, (y - this.y) / this.scale];

  /** A part of the graph always stays in view. */
  pan(dx, dy) {
    const [left, top, right, bottom] = this.#bounds.map((value) => value * this.scale);
    const within = (value, low, high, size) => Math.min(Math.max(value, size / 4 - high), (3 * size) / 4 - low);
    this.x = within(this.x + dx, left, right, this.#size[0]);
    this.y = within(this.y + dy, top, bottom, this.#size[1]);
  }

  zoomAt(factor, x, y) {
    factor = Math.min(Math.max(factor, 0.3 / this.zoom), 300 / this.zoom);
    this.x = x + (this.x - x) * factor;
    this.y = y + (this.y - y) * factor;
    this.scale *= factor;
    this.zoom *= factor;
  }
}
