"""Opening, reviewing and saving games, as a person does it in Chromium."""

import re
import zipfile
from urllib.parse import urlencode

import pytest

from othello_env import Game, Position, read_games, write_games
from othello_env.formats.writer import FORMATS
from tests.othello_cli.web.board import (
    BOARD,
    ENDING,
    GAME,
    MARKUP,
    asked,
    expect_board,
    paste,
    saved,
    saved_game,
    square,
    squares,
    visit,
)
from tests.othello_env.formats.examples import game_of

expect = pytest.importorskip("playwright.sync_api").expect


def expect_review(page, rows):
    """The graph marks each mistake, and a click on one goes to that move."""
    mistakes = [row for row in rows if row["loss"] >= 4]
    assert mistakes
    expect(page.locator("#graph .sign")).to_have_count(len(mistakes))
    expect(page.locator("#mistakes button")).to_have_count(len(mistakes))
    for button, row in zip(page.locator("#mistakes button").all(), mistakes, strict=True):
        expect(button).to_contain_text(f"loses {row['loss']}")
    expect(page.locator("#moves b:not(:empty)")).to_have_count(len(mistakes))
    expect(page.locator("#black")).to_have_text(MARKUP)
    page.locator("#graph .sign").last.click()
    expect_board(page, ENDING.positions()[mistakes[-1]["ply"]])
    expect(page.locator("#verdict")).to_contain_text(f"loses {mistakes[-1]['loss']}.")
    assert squares(page, ".marked") == [mistakes[-1]["best"]]
    page.locator("#graph").click(position={"x": 5, "y": 50})
    expect_board(page, ENDING.start)


def test_a_game_is_chosen_from_a_file_reviewed_and_saved(page, server, tmp_path, othello):
    write_games([game_of("f5d6", Black="Bo"), ENDING, GAME], file := tmp_path / "games.pgn.gz")
    visit(page, server)
    page.set_input_files("#file", file)
    expect(page.locator("#games button")).to_have_count(3)
    page.fill("#filter", "ann")
    page.locator("#games button").click()
    expect_review(page, othello("analyze", file, "--game", 2, "--json").json_lines)

    page.click("#save")
    names = set()
    for format in FORMATS:
        page.select_option("#format", format)
        with page.expect_download() as download:
            page.click("#download")
        names.add(download.value.suggested_filename)
        (game,) = read_games(download.value.path())
        assert (game.start, game.moves) == (ENDING.start, () if format == "obf" else ENDING.moves)
        assert format in ("obf", "transcript") or game.tags["Black"] == MARKUP
    assert len(names) == len(FORMATS)
    for name in names:
        assert re.fullmatch(r"script-[\w-]+-v-Ann-(\d+-moves|position)\.\w+", name)


def test_a_search_lists_a_players_games_first_whatever_their_accents(page, server, tmp_path):
    games = [game_of("f5d6", Black=f"Player {100 + n}", White="Player 21") for n in range(210)]
    games += [game_of("f5", Black="Player 1"), game_of("f5f6", White="S\xf8ren L\xe9vy")]
    write_games(games, file := tmp_path / "games.pgn")
    visit(page, server)
    page.set_input_files("#file", file)
    listed = page.locator("#games button")
    expect(listed).to_have_count(200)
    page.click("#more")
    expect(listed).to_have_count(212)
    expect(page.locator("#more")).to_be_hidden()
    page.fill("#filter", "Player 1")
    expect(listed).to_have_text([re.compile(r"^211Player 1 against \?"), re.compile("^1Player")])
    page.fill("#filter", "levy soren")
    expect(listed).to_have_text([re.compile("^212")])


def test_a_zip_in_another_encoding_opens_as_on_the_command_line(page, server, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "games.zip", "w") as archive:
        archive.writestr("a.pgn", '[Black "\u9ad8\u68a8"]\n1. f5 d6\n'.encode("shift_jis"))
        archive.writestr("b.txt", "f5f6\n")
    visit(page, server)
    page.set_input_files("#file", file)
    expect(page.locator("#games button")).to_have_count(2)
    expect(page.locator("#notes")).to_contain_text("give the encoding with the Encoding field")
    page.fill("#encoding", "shift_jis")
    page.keyboard.press("Enter")
    expect(page.locator("#games button").first).to_contain_text("\u9ad8\u68a8")


def test_moves_are_read_on_the_pages_board_and_no_other(page, server, othello):
    outcome = page.locator("#open-dialog .outcome")
    reads = asked(page, "open")
    visit(page, server)
    paste(page, slip := "f5d6c3d3c4f4c5b3c1e3d2c6b4a3g4")
    expect(outcome).to_contain_text("move 9: c1 is illegal")
    assert outcome.inner_text().partition("move 9")[2] in othello("analyze", slip).err
    page.fill("#pasted", "d3d4")
    page.click("#read")
    expect(outcome).to_contain_text("choosing 4x4 reads them")

    page.select_option("#read-size", "6")
    page.keyboard.press("Escape")
    page.click("#open")
    assert page.input_value("#read-size") == "8"
    page.select_option("#read-size", "4")
    page.click("#read")
    expect_board(page, Game.from_moves(["d3", "d4"], size=4).final)
    assert [request.post_data_json["size"] for request in reads] == [8, 8, 4]


def test_a_deeper_review_is_saved_as_it_is_shown(page, server, tmp_path):
    link = {"start": str(ENDING.start), "moves": ENDING.transcript, "mode": "review"}
    visit(page, server, urlencode(link))
    page.wait_for_selector("#graph .sign")
    reviews = asked(page, "review")
    page.check("#deep")
    page.wait_for_selector("#graph .sign")
    totals = page.inner_text("#totals")
    (file := tmp_path / "review.html").write_text(saved(page, "html")[1], "utf-8")
    page.goto(file.as_uri())
    assert page.inner_text("#totals") == totals
    assert [request.post_data_json["deep"] for request in reviews] == [True]


def test_the_starred_move_of_a_review_is_played_in_place_of_the_mistake(page, server):
    key = {"start": str(ENDING.start), "transcript": ENDING.transcript}
    row = [row for row in server.result("review", game=key) if row["sign"]][-1]
    visit(
        page,
        server,
        urlencode({"start": key["start"], "moves": ENDING.transcript, "tag.White": "Bo"}),
    )
    page.click("#review-tab")
    page.locator("#mistakes button").last.click()
    square(page, row["best"]).click()
    expect(page.locator("#analyse-tab")).to_have_attribute("aria-selected", "true")
    assert page.evaluate(BOARD) == str(Position.parse(row["position"]).play(row["best"]))[:-2]
    game, variation = saved_game(page), saved_game(page, what="variation")
    assert (game.moves, game.tags["White"]) == (ENDING.moves, "Bo")
    assert (variation.transcript[-2:], "White" in variation.tags) == (row["best"], False)
    page.click("#back")
    expect_board(page, ENDING.positions()[row["ply"]])


def test_the_review_page_stands_alone(page, tmp_path, othello):
    write_games([game_of("f5d6"), ENDING], file := tmp_path / "games.pgn")
    outcome = othello("analyze", file, "-o", tmp_path / "review.html", "--json")
    requests = []
    page.on("request", requests.append)
    page.goto((tmp_path / "review.html").as_uri())
    page.select_option("#game", index=1)
    expect_review(page, [row for row in outcome.json_lines if row["game"] == 2])
    assert len(requests) == 1
