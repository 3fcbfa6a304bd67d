"""What the simulated RM75's wrist camera sees while the arm moves, drawn offline.

Run as a program, because OpenGL must be chosen before MuJoCo is imported: wrist_views.py OUT.npz STYLE SEED SECONDS
"""

import os
import sys

import numpy as np

FPS = 30
STEPS_PER_FRAME = 4
WIDTH, HEIGHT = 256, 192
CAMERA = "cam_right_wrist"


def tool_offsets(style, random, times_s):
    """From home: x y z in metres, then a rotation vector. `straight` moves and pauses; `hand` also turns and wavers."""
    offsets, place, start_s = np.zeros((len(times_s), 6)), np.zeros(6), 0.7
    turn_rad, waver = {"straight": (0, 0), "hand": (0.25, 1)}[style]
    while start_s < times_s[-1]:
        goal = np.append(random.uniform((-0.03, -0.15, -0.08), (0.14, 0.15, 0.08)), random.uniform(-1, 1, 3) * turn_rad)
        duration_s = random.uniform(0.9, 2.2)
        share = np.clip((times_s - start_s) / duration_s, 0, 1)[:, None]
        offsets += (goal - place) * share**3 * (10 - 15 * share + 6 * share**2)
        place, start_s = goal, start_s + duration_s + random.uniform(-0.3 * waver, 0.6)
    for hertz in random.uniform(0.4, 2, (4, 6)):
        offsets += waver * np.repeat((0.0006, 0.002), 3) * np.sin(2 * np.pi * hertz * times_s[:, None]) / hertz
    return offsets


def draw(style, seed, seconds):
    """The pictures at FPS, and joints and tool poses STEPS_PER_FRAME times as often. The tomato swings by itself."""
    import mujoco

    from xr_rm_sim.scene.world import World
    from xr_rm_sim.settings import SimSettings

    camera = {"serial": "1", "model": "D405", "width": WIDTH, "height": HEIGHT}
    world = World(SimSettings(socket="unused", arms={"right": {"port": 1}}, cameras={CAMERA: camera}, seed=seed))
    model, data = world.model, mujoco.MjData(world.model)
    world.copy_pose_to(data)
    joints = data.qpos[model.joint("right_joint1").qposadr[0] :][:7]
    first_dof = model.joint("right_joint1").dofadr[0]
    tomato_m, hanging_m = data.joint("tomato").qpos[:3], data.joint("tomato").qpos[:3].copy()
    times_s = np.arange(seconds * FPS * STEPS_PER_FRAME) / (FPS * STEPS_PER_FRAME)
    moves = np.diff(tool_offsets(style, np.random.default_rng(seed), times_s), axis=0, prepend=0)
    jacobian, turn, pictures, path, poses = np.zeros((6, model.nv)), np.zeros(4), [], [], []
    option = mujoco.MjvOption()
    option.sitegroup[:] = 0
    with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer:
        for costly in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{costly}")] = False
        for step, (time_s, move) in enumerate(zip(times_s, moves, strict=True)):
            mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], model.site("right_tcp").id)
            arm = jacobian[:, first_dof:][:, :7]
            joints += arm.T @ np.linalg.solve(arm @ arm.T + 1e-4 * np.eye(6), move)
            tomato_m[1] = hanging_m[1] + 0.01 * np.sin(9 * time_s)
            mujoco.mj_fwdPosition(model, data)
            mujoco.mju_mat2Quat(turn, data.site("right_tcp").xmat)
            turn *= -1 if poses and np.roll(turn, -1) @ poses[-1][3:] < 0 else 1
            poses.append(np.append(data.site("right_tcp").xpos, np.roll(turn, -1)))
            path.append(joints.copy())
            if step % STEPS_PER_FRAME == 0:
                renderer.update_scene(data, CAMERA, option)
                pictures.append(renderer.render())
    return {"pictures": np.array(pictures), "joints": np.array(path), "poses": np.array(poses), "times_s": times_s}


if __name__ == "__main__":
    os.environ.update(MUJOCO_GL="osmesa", PYOPENGL_PLATFORM="osmesa", LP_NUM_THREADS="0")
    np.savez(sys.argv[1], **draw(sys.argv[2], int(sys.argv[3]), int(sys.argv[4])))
