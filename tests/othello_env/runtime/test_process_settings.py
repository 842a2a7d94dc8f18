import contextlib
import gc

import pytest

from othello_env._runtime.threads import ProcessSetting, no_full_collections


def test_the_first_to_come_enters_and_the_last_to_go_leaves():
    events = []

    @contextlib.contextmanager
    def setting():
        events.append("changed")
        yield
        events.append("restored")

    shared = ProcessSetting(setting)
    with shared:
        with pytest.raises(KeyError), shared:
            raise KeyError
        assert events == ["changed"]
    with shared:
        assert events == ["changed", "restored", "changed"]
    assert events[-1] == "restored"


def test_garbage_is_still_collected_but_never_all_at_once():
    def generations_collected():
        before = [each["collections"] for each in gc.get_stats()]
        kept = [[] for _ in range(2 * len(gc.get_objects()))]
        del kept
        return [each["collections"] > was for each, was in zip(gc.get_stats(), before, strict=True)]

    with no_full_collections:
        assert generations_collected() == [True, True, False]
    assert generations_collected() == [True, True, True]
