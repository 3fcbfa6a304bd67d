from contextlib import closing

import pytest

from act_dataset.storage.store import TaskFolder


@pytest.fixture
def folder(tmp_path):
    with closing(TaskFolder(tmp_path / "tomato_pick")) as task_folder:
        yield task_folder
