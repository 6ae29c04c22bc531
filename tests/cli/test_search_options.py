import pytest

from tests.support.libraries import run_command, write_clips


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    base = tmp_path_factory.mktemp("options")
    query, _ = write_clips(base / "sounds", "dog/1.wav", "cat/2.wav")
    run_command("index", base / "sounds", "--library", base / "library")
    return lambda *words: run_command("search", query, *words, "--library", base / "library")


@pytest.mark.parametrize(
    "words",
    [
        "--start nan",
        "--start 1e308",
        "--end inf",
        "--band 500 100",
        "--weigh pitch nan",
        "--min-duration nan",
        f"--top {10**20}",
    ],
)
def test_a_senseless_number_is_refused_with_its_option_named(search, words):
    outcome = search(*words.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert words.split()[0] in outcome.err


def test_a_filter_that_leaves_no_file_is_named_as_the_cause(search):
    outcome = search("--label", "dgo", "--json")
    assert outcome.records[0]["matches"] == [] and "passes the filter" in outcome.err
    assert "filter" not in search("--label", "dog").err


def test_exports_are_named_since_they_may_not_have_the_name_that_was_given(search, tmp_path):
    outcome = search("--export", tmp_path / "marks.txt", "--export-audio", tmp_path / "cuts")
    written = list(tmp_path.glob("marks - *.txt"))
    assert len(written) == 2 and all(str(file) in outcome.err for file in written)
    assert "Export 2 / 2" in outcome.err


def test_excerpts_need_a_folder(search, tmp_path):
    (tmp_path / "notes").write_text("kept")
    outcome = search("--export-audio", tmp_path / "notes")
    assert outcome.status == 1 and "is not a folder" in outcome.err
    assert (tmp_path / "notes").read_text() == "kept"
