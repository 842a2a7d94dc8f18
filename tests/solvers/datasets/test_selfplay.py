import threading
import time

from solvers import make_dataset

IN_USE = threading.Lock()


def jealous_player(position):
    assert IN_USE.acquire(blocking=False)
    time.sleep(0.0001)
    IN_USE.release()
    return position.legal_moves()[0]


def test_a_python_source_is_never_called_from_two_threads_at_once(tmp_path):
    source = f"mine=python:{__name__}:jealous_player"
    summary = make_dataset(tmp_path, positions=16, empties=(2, 2), agent=source, workers=4)
    assert summary["positions"] == 16
