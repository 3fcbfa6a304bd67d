"""Finds the thing to be picked. What it looks like, and where a pixel is in space, are both learned from episodes."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from act_dataset.finding import DataError
from act_dataset.layouts.table import Image
from act_policy_lifecycle.serving.reference.lens import Lens, Vector, fit, spans_a_plane

MIN_VIEWS = 6
_CHANGED_LEVELS = 50
_HUE_TOLERANCE = 0.2
_MIN_PIXELS = 8


class Sight:
    """`views` are each episode's first images, from one arm pose; `places_m` are where each episode then grasped."""

    def __init__(self, views: Sequence[Mapping[str, Image]], places_m: Vector) -> None:
        self._centre_m = places_m.mean(0)
        self._places_m = places_m - self._centre_m
        cameras = {key: _Camera([view[key] for view in views], self._places_m) for key in views[0]}
        self._cameras = {key: camera for key, camera in cameras.items() if camera.lens}
        if not self._cameras:
            raise DataError(
                "no_target",
                f"no camera shows a whole object that changes place in {MIN_VIEWS} episodes' first images; "
                "record more episodes, with the object in view and somewhere new each time",
            )

    def locate(self, view: Mapping[str, Image]) -> Vector:
        """The place that best explains where the object appears in each camera, and how large."""
        seen = [
            (camera.lens, sighting[np.newaxis])
            for key, camera in self._cameras.items()
            if camera.lens and (sighting := camera.find(view[key])) is not None
        ]
        if not seen:
            raise DataError("no_target", "no camera shows the object that the episodes picked; put one in view")

        def residuals(place_m: Vector) -> Vector:
            return np.vstack([lens.residuals(place_m[np.newaxis], sighting) for lens, sighting in seen])

        nearest_m = min(self._places_m, key=lambda place_m: float(np.abs(residuals(place_m)).sum()))
        return np.asarray(self._centre_m + fit(residuals, nearest_m))


class _Camera:
    def __init__(self, images: Sequence[Image], places_m: Vector) -> None:
        stack = np.array(images)
        self._background = np.median(stack, axis=0)
        # Only solid patches: stalks, edges and noise also differ between episodes.
        solid = sliding_window_view(self._changed(stack), (1, 3, 3)).all((-3, -2, -1))
        colours = stack[:, 1:-1, 1:-1][solid]
        self._hue = np.median(_hue(colours), axis=0) if len(colours) else np.full(3, np.inf)
        lit = self._background.any(-1)
        self._inside = np.zeros_like(lit)  # the picture without its padding and its outermost pixels
        self._inside[np.ix_(np.flatnonzero(lit.any(1))[1:-1], np.flatnonzero(lit.any(0))[1:-1])] = True
        seen = {index: sighting for index, image in enumerate(images) if (sighting := self.find(image)) is not None}
        seen_places_m, sightings = places_m[list(seen)], np.array(list(seen.values()))
        usable = len(seen) >= MIN_VIEWS and spans_a_plane(seen_places_m) and spans_a_plane(sightings[:, :2])
        self.lens = Lens(seen_places_m, sightings) if usable else None

    def find(self, image: Image) -> Vector | None:
        """A sighting. None if the object is absent or cut by the picture's edge, which would shift its middle."""
        if image.shape != self._background.shape:
            raise DataError("bad_image", f"an image is {image.shape}, need {self._background.shape}; set resize_size")
        similarity = 1 - (np.linalg.norm(_hue(image) - self._hue, axis=-1) / _HUE_TOLERANCE) ** 2
        weights = similarity.clip(0) * self._changed(image)
        if weights.sum() < _MIN_PIXELS or weights[~self._inside].sum() > 0.015 * weights.sum():
            return None
        rows, columns = np.nonzero(weights)
        points = np.array([columns - (image.shape[1] - 1) / 2, rows - (image.shape[0] - 1) / 2])
        weights = weights[rows, columns]
        # Across its narrow side: away from the picture's middle, perspective stretches the other.
        radius = 2 * np.sqrt(np.linalg.eigvalsh(np.cov(points, aweights=weights, bias=True))[0].clip(0))
        return np.array([*np.average(points, axis=1, weights=weights), radius])

    def _changed(self, images: Image) -> NDArray[np.bool_]:
        return np.asarray(np.linalg.norm(images - self._background, axis=-1) > _CHANGED_LEVELS)


def _hue(colours: Image) -> Vector:
    """Each channel's share, which shading leaves alone."""
    shares: Vector = (colours + 1.0) / (colours.sum(-1, keepdims=True) + 3.0)
    return shares
