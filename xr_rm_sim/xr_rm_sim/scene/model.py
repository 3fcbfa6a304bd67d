"""The scene as MuJoCo XML: ground, a potted tomato plant, a basket and the arms."""

import math
import random
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from xr_rm_sim.mjcf import add, section
from xr_rm_sim.scene.arm_model import add_arm
from xr_rm_sim.settings import SimSettings

TOMATO_REGION_M = ((0.60, -0.16, 0.22), (0.65, 0.20, 0.36))
"""Opposite corners of where a tomato appears: so wide that a motion which does not look seldom finds it."""
STALK_M = 0.03
BASKET_M = (0.47, -0.30, 0.09)
"""The middle of the rim."""
BASKET_RADIUS_M = 0.105

_PLANT_X_M = 0.79
_ARM_BASES_M = {"right": (0, 0, 0), "left": (0, 0.6, 0)}
_STEM = "0.25 0.47 0.16 1"

# Only the tomato collides, with whatever is of class `solid`.
_SKELETON = f"""
<mujoco>
  <compiler angle="radian" eulerseq="XYZ" fusestatic="true"/>
  <option timestep="0.0025" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="1"/>
  <visual>
    <quality offsamples="0" shadowsize="0" numslices="14" numstacks="8" numquads="1"/>
    <headlight ambient="0.42 0.42 0.42" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <map znear="0.01" zfar="20"/>
  </visual>
  <default>
    <geom contype="0" conaffinity="0"/>
    <default class="solid">
      <geom conaffinity="1" priority="1" condim="6" friction="0.8 0.01 0.006" solref="0.01 1"/>
      <default class="pad"><geom friction="1.2 0.01 0.002"/></default>
    </default>
  </default>
  <asset><material name="glass" emission="0.3" specular="0"/></asset>
  <worldbody>
    <light directional="true" dir="-0.1 0.4 -1" diffuse="0.5 0.5 0.46" specular="0.1 0.1 0.1" castshadow="false"/>
    <camera name="cam_high" pos="0.40 -0.98 0.76" xyaxes="1 -0.04 0 0.02 0.51 0.86" fovy="48"/>
    <camera name="top" pos="0.70 -0.86 0.86" xyaxes="1 0.2 0 -0.125 0.625 0.77" fovy="44"/>
    <geom class="solid" type="plane" size="3 3 3" rgba="0.56 0.5 0.42 1"/>
    <site name="fork" pos="{_PLANT_X_M} 0 0.36"/>
    <body name="truss" mocap="true">
      <site name="truss_tip"/>
      <site name="truss_bend" pos="0.035 0 0.025"/>
    </body>
    <body name="tomato">
      <joint name="tomato" type="free" damping="0.00002"/>
    </body>
  </worldbody>
  <tendon>
    <spatial name="stalk" width="0.002" rgba="{_STEM}" stiffness="150" damping="3" springlength="0 {STALK_M}">
      <site site="truss_tip"/><site site="calyx"/>
    </spatial>
    <spatial width="0.003" rgba="{_STEM}"><site site="fork"/><site site="truss_bend"/><site site="truss_tip"/></spatial>
  </tendon>
  <actuator/>
  <equality/>
</mujoco>
"""


def scene_xml(settings: SimSettings) -> str:
    scene = ElementTree.fromstring(_SKELETON)
    width = max((camera.width for camera in settings.cameras.values()), default=16)
    height = max((camera.height for camera in settings.cameras.values()), default=16)
    add(section(scene, "visual"), "global", offwidth=width, offheight=height)
    world = section(scene, "worldbody")
    _add_greenhouse(world)
    _add_plant(add(world, "body", pos=(_PLANT_X_M, 0, 0)))
    _add_basket(add(world, "body", pos=(*BASKET_M[:2], 0)))
    _add_fruit(section(world, "body[@name='tomato']"), settings.tomato_diameter_m / 2)
    for side, arm in settings.arms.items():
        add_arm(scene, side, arm, _ARM_BASES_M[side])
    return ElementTree.tostring(scene, encoding="unicode")


def _add_fruit(tomato: Element, radius_m: float) -> None:
    add(tomato, "geom", name="tomato", contype=1, size=radius_m, mass=0.09, rgba="0.92 0.1 0.06 1")
    add(tomato, "site", name="calyx", pos=(0, 0, radius_m))
    for turn in range(3):
        sepals = {"size": (0.017, 0.0035, 0.003), "pos": (0, 0, radius_m - 0.001), "euler": (0, 0, turn * 1.05)}
        add(tomato, "geom", type="ellipsoid", mass=0, rgba=_STEM, **sepals)


def _add_greenhouse(world: Element) -> None:
    for quarter in range(4):
        wall = add(world, "body", euler=(0, 0, quarter * math.pi / 2))
        add(wall, "geom", type="box", size=(0.01, 1.6, 1.5), pos=(1.6, 0, 1.5), material="glass", rgba="0.7 0.83 0.9 1")
        for post in range(-2, 3):
            add(
                wall,
                "geom",
                type="box",
                size=(0.015, 0.015, 1.5),
                pos=(1.58, post * 0.6, 1.5),
                material="glass",
                rgba="1 1 1 1",
            )


def _add_plant(plant: Element) -> None:
    clay = "0.72 0.36 0.2 1"
    add(plant, "geom", class_="solid", type="cylinder", fromto=(0, 0, 0, 0, 0, 0.11), size=0.075, rgba=clay)
    add(plant, "geom", type="cylinder", fromto=(0, 0, 0.11, 0, 0, 0.14), size=0.086, rgba=clay)
    add(plant, "geom", type="cylinder", fromto=(0, 0, 0.14, 0, 0, 0.142), size=0.076, rgba="0.2 0.13 0.08 1")
    add(plant, "geom", type="cylinder", fromto=(0, 0, 0.14, 0, 0, 0.58), size=0.007, rgba=_STEM)
    add(plant, "geom", type="cylinder", fromto=(0.02, 0, 0.14, 0.02, 0, 0.64), size=0.004, rgba="0.8 0.68 0.42 1")
    shape = random.Random(1)  # The same plant in every run.
    for index in range(12):
        height_m = 0.21 + 0.033 * index
        # Low leaves point away from the arm, to leave the tomato in view.
        heading = index * 2.4 if height_m > 0.44 else (index * 1.3) % 3.4 - 1.7
        leaf = add(
            plant, "body", pos=(0, 0, height_m), euler=(shape.uniform(-0.7, 0.7), -shape.uniform(0, 0.5), heading)
        )
        add(leaf, "geom", type="cylinder", fromto=(0, 0, 0, 0.1, 0, 0), size=0.0025, rgba=_STEM)
        for along_m, turn in ((0.1, 0.0), (0.06, 1.0), (0.06, -1.0)):
            green = (shape.uniform(0.12, 0.25), shape.uniform(0.48, 0.66), 0.16, 1)
            leaflet = add(leaf, "body", pos=(along_m, 0, 0), euler=(turn * 0.4, 0.45, turn))
            add(leaflet, "geom", type="ellipsoid", size=(0.036, 0.019, 0.002), pos=(0.034, 0, 0), rgba=green)
    for position_m in ((0.01, -0.035, 0.45), (0.02, 0.03, 0.27)):
        add(plant, "geom", size=0.018, pos=position_m, rgba="0.6 0.76 0.3 1")


def _add_basket(basket: Element) -> None:
    staves, half_height_m = 14, BASKET_M[2] / 2
    half_width_m = BASKET_RADIUS_M * math.tan(math.pi / staves)
    add(basket, "geom", type="cylinder", size=(BASKET_RADIUS_M, 0.002), rgba="0.66 0.5 0.26 1")
    for index in range(staves):
        stave = add(basket, "body", euler=(0, 0, index * math.tau / staves))
        wicker = "0.86 0.68 0.36 1" if index % 2 else "0.76 0.57 0.28 1"
        size, centre = (0.003, half_width_m, half_height_m), (BASKET_RADIUS_M, 0, half_height_m)
        add(stave, "geom", class_="solid", type="box", size=size, pos=centre, rgba=wicker)
        rim = {"size": (0.006, half_width_m + 0.001, 0.005), "pos": (BASKET_RADIUS_M, 0, BASKET_M[2])}
        add(stave, "geom", type="box", rgba="0.55 0.37 0.16 1", **rim)
