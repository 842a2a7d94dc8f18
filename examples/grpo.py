"""Train a language model on endgame puzzles with GRPO, and grade it before and after.

    pip install trl
    python examples/grpo.py Qwen/Qwen3-0.6B --output_dir runs/grpo --max_steps 500

Every setting of TRL's GRPOConfig is a flag too.
"""

import numpy as np
import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, HfArgumentParser
from trl import GRPOConfig, GRPOTrainer

from othello_env import move_text
from solvers import puzzle_reward, puzzles

parser = HfArgumentParser(GRPOConfig, description=__doc__.partition("\n")[0])
parser.add_argument("model", help="a name on the Hugging Face Hub, or a folder")
parser.add_argument("--size", type=int, default=6)
parser.add_argument("--empties", type=int, nargs=2, default=(4, 10))
parser.add_argument("--train_puzzles", type=int, default=10_000)
parser.add_argument("--test_puzzles", type=int, default=500)
parser.add_argument("--top_layers", type=int, help="train only so many layers, which is cheaper")
parser.add_argument(
    "--answer_only",
    action="store_true",
    help="begin each reply with \\boxed{, for a model too small to find the format by itself",
)
config, arguments = parser.parse_args_into_dataclasses()

tokenizer = AutoTokenizer.from_pretrained(arguments.model, padding_side="left")
tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
if arguments.top_layers:
    model.requires_grad_(False)
    model.base_model.layers[-arguments.top_layers :].requires_grad_(True)


def prompt_text(row):
    text = tokenizer.apply_chat_template(row["prompt"], add_generation_prompt=True, tokenize=False)
    return text + "\\boxed{" if arguments.answer_only else text


def replies_to(rows):
    """The model's likeliest reply to each puzzle."""
    model.eval()
    replies, step = [], config.per_device_eval_batch_size
    for first in range(0, len(rows), step):
        texts = [prompt_text(row) for row in rows[first : first + step]]
        inputs = tokenizer(texts, padding=True, add_special_tokens=False, return_tensors="pt")
        tokens = model.generate(
            **inputs.to(model.device), do_sample=False, max_new_tokens=config.max_completion_length
        )
        new_tokens = tokens[:, inputs.input_ids.shape[1] :]
        replies += tokenizer.batch_decode(new_tokens, skip_special_tokens=True)
    return replies


def summary(rewards):
    """The share of legal moves, the share of best moves, and the mean reward."""
    rewards = np.array(rewards)
    return np.mean(rewards > 0), np.mean(rewards == 1), np.mean(rewards)


def grade_model(rows):
    pairs = zip(replies_to(rows), rows, strict=True)
    return [summary(puzzle_reward([reply], [row["move_scores"]])) for reply, row in pairs]


def grade_random_move(row):
    scores = row["move_scores"]
    legal = [action for action, score in enumerate(scores) if score is not None]
    moves = [move_text(action, arguments.size) for action in legal]
    return summary(puzzle_reward(moves, [scores] * len(moves)))


def report(name, grades):
    """Print each mean over the puzzles, with the half-width of its 95% interval."""
    means, errors = np.mean(grades, axis=0), np.std(grades, axis=0, ddof=1) / np.sqrt(len(grades))
    columns = zip(("legal", "best", "reward"), means, 1.96 * errors, strict=True)
    print(f"{name:18}", *(f"{c} {mean:.3f} ± {e:.3f}  " for c, mean, e in columns), flush=True)


train = puzzles(arguments.train_puzzles, arguments.size, arguments.empties, seed=config.seed)
test = puzzles(arguments.test_puzzles, arguments.size, arguments.empties, split="test")
if arguments.answer_only:
    train = [{**row, "prompt": prompt_text(row)} for row in train]
trainer = GRPOTrainer(
    model,
    reward_funcs=puzzle_reward,
    args=config,
    train_dataset=Dataset.from_list(train),
    processing_class=tokenizer,
)
report("random legal move", [grade_random_move(row) for row in test])
report("before", grade_model(test))
trainer.train(config.resume_from_checkpoint)
trainer.save_model()
report("after", grade_model(test))
