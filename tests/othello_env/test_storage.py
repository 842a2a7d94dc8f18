import pytest

from othello_env import InputError, storage


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    def fail_halfway():
        with storage.atomic_path(tmp_path / "a") as scratch:
            scratch.write_text("half")
            raise OSError("no space")

    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="no space"):
        fail_halfway()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_a_folder_has_one_writer_and_is_never_somebody_elses(tmp_path):
    with storage.exclusive_folder(tmp_path, "run.json"), pytest.raises(InputError, match="another"):
        storage.exclusive_folder(tmp_path, "run.json").__enter__()
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="other files"):
        storage.exclusive_folder(tmp_path, "run.json").__enter__()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not readable as JSON"),
        ("[" * 100_000, "not readable as JSON"),
        ("[]", "not an othello-test file"),
        ('{"format": "othello-test", "version": 2}', "upgrade"),
    ],
    ids=range(4),
)
def test_damaged_and_later_documents_are_refused(tmp_path, text, cause):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match=cause):
        storage.read_json(tmp_path / "a", "othello-test", 1)
