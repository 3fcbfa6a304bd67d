"""The camera fit, on sightings that give its robust loss a poor local minimum."""

import numpy as np

from act_policy_lifecycle.serving.reference.lens import Lens

# From the simulator's wrist camera, where the fingers hide part of some tomatoes: x, y, z in m; x, y, radius in px.
SAMPLES = np.array(
    [
        (0.01191, -0.13871, -0.04859, 24.57, 16.422, 8.692),
        (-0.01917, 0.05696, 0.07343, -87.216, -24.745, 16.763),
        (0.01031, 0.02686, 0.02178, -48.669, -9.233, 9.262),
        (-0.01117, 0.075, 0.02145, -78.453, -0.483, 12.7),
        (-0.00496, -0.08367, -0.05038, 3.384, 22.156, 9.633),
        (-0.01373, 0.00565, 0.03628, -43.64, -8.324, 11.347),
    ]
)


def test_half_hidden_objects_do_not_spoil_the_fit_of_the_others():
    places_m, random = SAMPLES[:, :3], np.random.default_rng(0)
    for _ in range(8):  # Which minimum a fit reaches can depend on a small part of a pixel.
        sightings = SAMPLES[:, 3:] + random.normal(0, 0.05, (len(SAMPLES), 3))
        errors = np.sqrt((Lens(places_m, sightings).residuals(places_m, sightings) ** 2).mean(axis=1))
        assert np.median(errors) < 2  # in units of the noise
