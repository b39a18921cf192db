"""The latent grid: which points lie in which cell, and each cell's value."""

import numpy as np

from l2r_planner.core.types import Floats, Ints


class LatentGrid:
    """A grid of `cells` x `cells` over the first two axes of the latents (n, m).

    Any further axes count in the distance between states but not here, as a grid over many axes
    would be almost empty.
    """

    def __init__(self, latents: Floats, cells: int) -> None:
        self.cells = cells
        self._low = latents[:, :2].min(axis=0)
        span = latents[:, :2].max(axis=0) - self._low
        self._span = np.where(span > 0, span, 1)
        rows, columns = self.coordinates(latents).T
        self.cell_of = rows * cells + columns
        self.population = np.bincount(self.cell_of, minlength=cells * cells).reshape(cells, cells)
        self._by_cell = np.argsort(self.cell_of, kind="stable")
        self._starts = np.concatenate([[0], self.population.cumsum()])

    def coordinates(self, latents: Floats) -> Ints:
        """(n, 2) cell coordinates. A latent beyond the stored range falls in the edge cell."""
        place = np.floor(self.cells * (latents[:, :2] - self._low) / self._span)
        coordinates = np.zeros((len(latents), 2), int)
        coordinates[:, : place.shape[1]] = np.minimum(np.maximum(place, 0), self.cells - 1)
        return coordinates

    def around(self, latent: Floats, radius_cells: int) -> Ints:
        """The points within `radius_cells` 8-connected steps of a latent's cell."""
        row, column = self.coordinates(latent[None])[0].tolist()
        first, end = max(column - radius_cells, 0), min(column + radius_cells + 1, self.cells)
        rows = range(max(row - radius_cells, 0), min(row + radius_cells + 1, self.cells))
        spans = (self._starts[[r * self.cells + first, r * self.cells + end]] for r in rows)
        return np.concatenate([self._by_cell[start:stop] for start, stop in spans])

    def cell_values(self, returns: Floats) -> Floats:
        """The mean return of each cell's points, (cells, cells); NaN where there are none."""
        totals = np.bincount(self.cell_of, returns, self.cells**2).reshape(self.population.shape)
        return totals / np.where(self.population > 0, self.population, np.nan)
