"""Real file systems in image files, for tests to fill, stall and unmount."""

import contextlib
import os
import shutil
import subprocess

import pytest

from act_dataset.storage.disk import GIB, free_bytes

# The commands that format and mount each kind, and Debian's packages for them.
_KINDS = {
    "ext4": (["mkfs.ext4", "-q", "-N", "256", "-m", "0"], ["mount"], "e2fsprogs"),
    "exfat": (["mkfs.exfat"], ["mount.exfat-fuse"], "exfatprogs exfat-fuse"),
}


def _run(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    if result.returncode:
        raise OSError(f"{command[0]}: {result.stderr.strip()}")
    return result.stdout.strip()


class Disk:
    def __init__(self, path, mount_command):
        self.path = path
        self._mount_command = mount_command

    def mount(self):
        _run(*self._mount_command, self.path)

    def unmount(self, *options):
        if os.path.ismount(self.path):
            _run("umount", *options, self.path)

    @contextlib.contextmanager
    def unmounted(self):
        """Taken from under whoever has it open."""
        self.unmount("--lazy")
        try:
            yield
        finally:
            self.mount()

    @contextlib.contextmanager
    def stalled(self):
        """Every write waits."""
        # On a bare mount point, fsfreeze would stall the machine's own disk.
        assert os.path.ismount(self.path)
        _run("fsfreeze", "--freeze", self.path)
        try:
            yield
        finally:
            _run("fsfreeze", "--unfreeze", self.path)

    @contextlib.contextmanager
    def filled(self, leaving_gib):
        filler = self.path / "filler"
        try:
            with filler.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, free_bytes(self.path) - round(leaving_gib * GIB))
            yield
        finally:
            filler.unlink()


@contextlib.contextmanager
def mounted_disk(folder, kind, size_gib):
    """A new disk at `folder`/disk. Skips the test where one cannot be had."""
    format_command, mount_command, packages = _KINDS[kind]
    if not (shutil.which(format_command[0]) and shutil.which(mount_command[0])):
        pytest.skip(f"no tools for {kind}; apt-get install {packages}")
    image, path = folder / "disk.img", folder / "disk"
    path.mkdir()
    with contextlib.ExitStack() as undo:
        with image.open("wb") as file:
            file.truncate(size_gib * GIB)
        undo.callback(image.unlink)
        _run(*format_command, image)
        try:
            device = _run("losetup", "--find", "--show", image)
            undo.callback(_run, "losetup", "--detach", device)
            disk = Disk(path, [*mount_command, device])
            disk.mount()
        except OSError as error:
            pytest.skip(f"mounting is not permitted here, it needs root and loop devices ({error})")
        undo.callback(disk.unmount, "--lazy")
        yield disk
