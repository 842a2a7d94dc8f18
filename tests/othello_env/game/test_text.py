import re
import sys

import pytest

from othello_env import InputError, Position, move_prompt, move_text, read_move
from othello_env.game import text
from tests.stored import random_game

SQUARES = [move_text(action) for action in range(64)]

MEANS_C2 = [
    "c2",
    " C2.\n",
    "`c2`",
    "[c2]",
    "答案是c2。",
    r"\boxed{c2}",
    "\boxed{c2} beats d3",
    r"d3 is weak. $$\boxed{\text{C2}}$$",
    r"d3 is weak. \boxed{\textbf{\text{c2}}}",
    r"d3 is weak. \boxed{\mathrm{c}2}",
    r"d3 is weak. \boxed{c_{2}}",
    r"d3 is weak. \boxed{(c, 2)}",
    r"d3 is weak. \boxed{ Move: c2 }",
    r"\boxed{c2}, which flips d3 and e4.",
    r"\boxed{c2} Then White's answer is d3, and the final move is h8.",
    r"\boxed{c2} I have put it in \boxed{} as asked.",
    r"\boxed{c2} \boxed{C2}",
    r"\boxed{d3}. Wait, that loses the corner. \boxed{c2}",
    "Legal moves: c2, d3, e4\n\\boxed{c2}",
    "Final answer: of d3 and c2, \\boxed{c2}",
    "d3 or e4? <answer>\nC2\n</answer>",
    r"d3 or e4? <answer>\boxed{c2}</answer>",
    "d3 or e4? <move>c2</move>",
    "I should use <answer> tags, not d3. <answer>c2</answer>",
    "d3 flips e4.\n\n**Final Answer:** c2",
    "d3 flips e4.\n### Final answer\n\n**C2**",
    "d3 flips e4. The final answer is $c2$. I hope it is correct.",
    "d3 flips e4. Final answer: I will play c2, flipping d3.",
    "Final answer: c2\nd3 would have been worse.",
    "Final answer: c2, forcing a pass",
    "The best move is d3? No.\nAnswer: c2",
    "Comparing d3, e4 and c2, the strongest is **c2**, since it guards a1.",
    "**d3** opens a1. **e4** opens h1. So **c2** it is.",
    "**d3** opens a1. **c2** is safe. I'll go with **c2**.",
    "Avoid **d3**. **c2** is safer.",
    "If I play d3, White takes a1. I play c2.",
    "I play c2, White takes d3, then I play e4.",
    "I will place my disc at c2 to flip d3.",
    "The best move is d3. Wait, it is not. The best move is c2.",
    "I play d3. No, d3 is illegal. I choose c2.",
    "Black's best move is c2 because it flips d3.",
    "c2 is the best move, as d3 gives away a1.",
    "d3 gives away a1, so c2.",
    "c2\n\nThis flips d3 and e4.",
    "d3 flips one and e4 two.\n\nc2",
    '{"reason": "d3 gives away a1", "move": "c2"}',
    "**c2**, and then White's best move is d3.",
    "The best choice is c2, so White's only move is d3.",
    "White's move: d3\nMy move: c2",
    "d3 is weak \u2014 I\u2019ll play \u201cc2\u201d",
    "The best move for Black is c2, as d3 is weak.",
    "The best move here is c2, as d3 is weak.",
    "Play c2, not d3.",
    r"<|channel|>analysis<|message|>\boxed{d3}<|end|><|channel|>final<|message|>c2",
    "c2 forces White to pass",
    r"<think>\boxed{d3}</think>c2",
    r"c2 <THINKING>\boxed{d3}</THINKING>",
    r"so \boxed{d3}</think> I play c2",
    r"<seed:think>\boxed{d3}</seed:think>c2",
    r"◁think▷\boxed{d3}◁/think▷c2",
    r"<|begin_of_thought|>\boxed{d3}<|end_of_thought|>c2",
    "1. **d3** flips two\n2. **c2** flips one\n\nBest: **c2**",
    r"[THINK]\boxed{d3}[/THINK]c2<think>or \boxed{e4}",
]
MEANS_NOTHING = [
    "",
    "I resign.",
    "19",
    "c22",
    "abc2",
    "i9",
    "c2 or d3",
    "c2-d3",
    "c2d3",
    "Don't play c2.",
    "c2 is illegal because d3 is empty.",
    "The best move is c2. Wait, c2 is illegal.",
    "I cannot pass.",
    "A first pass over the board finds nothing.",
    "After c2, White's best move is d3.",
    "**c2** flips one, so it is weak. **d3** flips two.",
    "If I play c2, White takes d3.",
    "I play c2. I play d3.",
    "I play **c2** or maybe d3.",
    "Options: **c2**, d3, e4",
    "**c2** flips one. **d3** flips two.",
    r"\boxed{c2, d3}",
    r"\boxed{c2} or \boxed{d3}",
    r"\boxed{c2} or d3",
    r"\boxed{c2} or pass",
    "1. \\boxed{c2}\n2. \\boxed{d3}",
    r"c2 is good. \boxed{z9}",
    r"c2 is good. \boxed{none}",
    r"I play d3. No: \boxed{c2",
    "<answer>c2</answer><answer>d3</answer>",
    "<answer>c2 d3</answer>",
    "Final answer: c2, d3",
    "Final answer: c2 / d3",
    "Final answer: c2 (or perhaps d3)",
    "Final answer:\n- c2\n- d3",
    "Final answer: not c2",
    r"<think>\boxed{c2}",
    r"<think>\boxed{c2}</think>",
]


@pytest.mark.parametrize("reply", MEANS_C2)
def test_the_final_answer_is_read_as_models_write_it(reply):
    assert read_move(reply) == 10


@pytest.mark.parametrize("reply", MEANS_NOTHING)
def test_an_unclear_reply_names_no_move(reply):
    assert read_move(reply) is None


@pytest.mark.parametrize(
    "form", ["%s", "**%s**", r"\boxed{%s}", r"\boxed{%s} is good.", "Answer: %s", "I play %s."]
)
@pytest.mark.parametrize("gap", [" ", ", ", "\n", " or "])
def test_listing_every_square_earns_nothing(form, gap):
    assert read_move(gap.join(form % square for square in SQUARES)) is None


@pytest.mark.parametrize("size", [4, 6, 8])
def test_every_action_of_every_board_is_read(size):
    for action in range(size * size + 1):
        assert read_move(rf"\boxed{{{move_text(action, size)}}}", size) == action
    assert read_move("a1 is taken, so I must pass.", size) == size * size
    assert read_move(r"a1 is fine, but \boxed{h8}", size) == (63 if size == 8 else None)


def test_of_a_reply_that_was_cut_off_only_a_marked_answer_counts():
    assert read_move("Let me begin with **c2**, which", cut_off=True) is None
    assert read_move(r"\boxed{c2}, which", cut_off=True) == 10


def test_what_is_no_text_or_no_board_is_refused():
    with pytest.raises(InputError, match="must be text"):
        read_move(None)
    with pytest.raises(InputError, match="size"):
        read_move("a1", 5)


def test_no_pattern_has_an_unbounded_repeat(capsys):
    """So each try of a pattern takes constant time, and a scan of the reply linear time."""
    values = [*vars(text).values(), *text._STATEMENTS]
    patterns = [value for value in values if isinstance(value, re.Pattern)]
    for pattern in [*patterns, re.compile("a*")]:
        re.compile(pattern.pattern, re.DEBUG)
        assert ("MAXREPEAT" in capsys.readouterr().out) == (pattern not in patterns)
    assert len(patterns) > 10


HOSTILE = ["\\boxed{", "\\boxed{}", "<think>", "</think>", "<answer>", "final answer ", "**", " \n"]
HOSTILE += ["\\text{", "I play a1 or ", "**a1** ", "\\boxed{a1}", "not ", "move: the "]


@pytest.mark.parametrize("piece", HOSTILE)
def test_python_does_a_fixed_amount_for_each_piece_of_a_hostile_reply(piece):
    def calls(repeats):
        events = []
        sys.setprofile(lambda *event: events.append(event[1]))
        try:
            read_move(piece * repeats)
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(800) <= 4 * calls(200)


def test_an_answer_is_found_at_either_end_of_megabytes():
    filler = "Neither d3 nor {e4} looks right. " * 35_000
    assert read_move(rf"<think>{filler}</think>\boxed{{c2}}{filler}") == 10
    assert read_move("\\text{" * 200_000 + r"\boxed{c2}") == 10


@pytest.mark.parametrize("size", [4, 6, 8])
def test_the_prompt_holds_the_whole_position(size):
    position = Position.initial(size)
    while not position.is_over:
        prompt = move_prompt(position)
        rows = "".join(re.findall(r"^\d (.*)", prompt, re.MULTILINE))
        assert Position.parse(f"{rows} {re.search('You play (.)', prompt)[1]}") == position
        listed = re.search("Legal moves: (.*)", prompt)[1].split(", ")
        assert listed == [move_text(action, size) for action in position.legal_moves()]
        unaided = move_prompt(str(position), legal_moves=False)
        assert "Legal moves" not in unaided
        assert len(listed) == 1 or read_move(prompt, size) is None
        position = position.play(position.legal_moves()[-1])


def test_a_finished_game_asks_for_no_move():
    prompt = move_prompt(random_game(0).final)
    assert "The game is over" in prompt
    assert "boxed" not in prompt
