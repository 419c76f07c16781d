"""Instructions for routes: a VLM says what a route passes and ends at, and a language model words the way there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import PIL.Image
import torch
import transformers

from mobile_vla.core.images import Image
from mobile_vla.models.compute import Compute
from mobile_vla.models.config import Pretrained
from mobile_vla.models.hub import fetch
from mobile_vla.video.outline import agrees, sides_in

_QUESTIONS = (
    "What is the main object in this picture? Answer in a few words, with its colour.",
    "Which piece of furniture is in this picture? Answer in a few words, with its colour.",
)
_EVERYWHERE = re.compile(r"\b(floor(ing)?|carpet|ground|ceiling|wall|room)s?$")
_TASK = "Write one instruction for a robot. Keep every move, in order. Add no other turn."
_EXAMPLES = (
    (
        (["walk forward", "turn left", "walk forward"], "a wooden shelf", "a green armchair"),
        "Go past the wooden shelf, turn left, and stop at the green armchair.",
    ),
    ((["walk forward"], "a white door", "a white door"), "Walk straight to the white door and stop."),
    (
        (["turn right", "walk forward", "turn left"], "a tall lamp", "a kitchen sink"),
        "Turn right, walk by the tall lamp, then turn left and stop in front of the kitchen sink.",
    ),
    (
        (["turn left", "turn right", "walk forward"], "a black bin", "a staircase"),
        "Turn left, then turn right at the black bin, and continue until you reach the staircase.",
    ),
)
_UNNAMED = "what lies ahead"
_TRIES = 3
_LONGEST = 240


@dataclass(frozen=True)
class Narration:
    instruction: str
    caption: str
    source: str
    """Who wrote the instruction."""


class Narrator:
    def __init__(self, captioner: str, writer: str, compute: Compute) -> None:
        self._names, self._device = (captioner, writer), compute.device
        # SmolVLM's own processor is this one with video added, for which it needs torchvision.
        self._processor = fetch(transformers.Idefics3Processor, Pretrained(name=captioner))
        self._tokenizer = fetch(transformers.AutoTokenizer, Pretrained(name=writer))
        self._captioner, self._writer = (
            fetch(loader, Pretrained(name=name), dtype=compute.dtype).to(compute.device).eval()
            for loader, name in (
                (transformers.AutoModelForImageTextToText, captioner),
                (transformers.AutoModelForCausalLM, writer),
            )
        )

    def narrate(self, frames: Sequence[Image], phrases: Sequence[str]) -> Narration:
        """`phrases` are the route's measured moves. No sentence that disagrees with their turns is ever given."""
        passed, goal = (self._caption(frame) for frame in (frames[len(frames) // 3], frames[-1]))
        caption, (captioner, writer) = f"On the way: {passed}. At the end: {goal}.", self._names
        for attempt in range(_TRIES):
            sentence = self._write(phrases, passed, goal, attempt)
            whole = sentence[:1].isalpha() and sentence.endswith(".") and len(sentence) < _LONGEST
            if whole and agrees(sentence, phrases) and goal.split()[-1] in sentence.lower():
                return Narration(sentence, caption, f"model-labelled, by {captioner} and {writer}")
        sentence = f"{', '.join(phrases).capitalize()}, and stop at {goal}."
        return Narration(
            sentence, caption, f"model-labelled, by {captioner} and a template: {writer} mistook the route"
        )

    def _caption(self, frame: Image) -> str:
        """A floor is no landmark, so it asks again."""
        things = (self._ask(frame, question) for question in _QUESTIONS)
        return next((thing for thing in things if not _EVERYWHERE.search(thing)), _UNNAMED)

    def _ask(self, frame: Image, question: str) -> str:
        turn = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}]
        prompt = self._processor.apply_chat_template(turn, add_generation_prompt=True)
        inputs = self._processor(
            text=prompt, images=[PIL.Image.fromarray(frame)], do_image_splitting=False, return_tensors="pt"
        )
        answer = _generate(self._captioner, self._processor, inputs.to(self._device, self._captioner.dtype), 20, False)
        return _noun_phrase(answer)

    def _write(self, phrases: Sequence[str], passed: str, goal: str, attempt: int) -> str:
        chat = [{"role": "system", "content": _TASK}]
        for facts, sentence in _EXAMPLES:
            chat += [{"role": "user", "content": _brief(*facts)}, {"role": "assistant", "content": sentence}]
        chat.append({"role": "user", "content": _brief(phrases, passed, goal)})
        inputs = self._tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        torch.manual_seed(attempt)
        return _generate(self._writer, self._tokenizer, inputs.to(self._device), 60, sample=attempt > 0)


def _brief(phrases: Sequence[str], passed: str, goal: str) -> str:
    return f"Moves: {', '.join(phrases)}. On the way: {passed}. At the end: {goal}."


@torch.inference_mode()
def _generate(model: Any, decoder: Any, inputs: Any, most_tokens: int, sample: bool) -> str:
    tokens = model.generate(**inputs, max_new_tokens=most_tokens, do_sample=sample)[0, inputs["input_ids"].shape[1] :]
    return " ".join(
        "".join(
            filter(str.isprintable, decoder.decode(tokens, skip_special_tokens=True).strip().partition("\n")[0])
        ).split()
    )


def _noun_phrase(answer: str) -> str:
    """The thing itself, without "the main object is", and without its place: left in a picture is no turn."""
    thing = re.sub(r"^.*?\b(objects?|picture|image)\b.*?\b(is|are|shows)\s+|^there (is|are)\s+", "", answer, flags=re.I)
    thing = re.split(r"[.,;:]|\s(?:in|on|with|that|which|to|at|is|are)\s", thing)[0]
    return " ".join(word for word in thing.lower().split() if not sides_in(word))[:60] or _UNNAMED
